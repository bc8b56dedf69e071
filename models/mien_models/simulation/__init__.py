"""Labelled RGB-D sequences from a face model."""
