"""Facial expression and action unit posteriors from cameras and recordings."""
