"""Many training runs from one file: studies and leagues."""
