"""Clean trees: the Action's workspace, with or without the confinement in `sandbox/`."""
