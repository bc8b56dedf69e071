"""Labelled recordings, and their features."""
