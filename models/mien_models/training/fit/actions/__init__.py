"""Fitting the facial action model."""
