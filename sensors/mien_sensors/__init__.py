"""Cameras and recordings, read as frames."""
