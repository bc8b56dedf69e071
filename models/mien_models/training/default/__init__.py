"""The data and the run that make the default model."""
