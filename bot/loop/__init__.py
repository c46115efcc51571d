"""Takes the step that is due. It knows neither GitHub nor any CLI's flags."""
