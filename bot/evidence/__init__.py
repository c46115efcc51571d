"""What can be shown about a change without a model."""
