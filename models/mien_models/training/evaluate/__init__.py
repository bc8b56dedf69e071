"""Scoring models, and reporting the scores."""
