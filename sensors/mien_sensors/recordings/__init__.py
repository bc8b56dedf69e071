"""Recordings: a reader for each format, and the recorder."""
