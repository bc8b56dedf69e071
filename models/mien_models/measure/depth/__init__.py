"""Features of a range image."""
