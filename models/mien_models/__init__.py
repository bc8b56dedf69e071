"""Frames in, posteriors out."""
