"""Data set readers, training recipes and evaluation."""
