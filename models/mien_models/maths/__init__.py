"""Mathematics that knows nothing of faces."""
