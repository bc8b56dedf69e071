"""The scoreboard: the model on every real recording, through the public Analyzer with default settings."""
