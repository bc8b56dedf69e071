"""Range images and level curves (Le, Tang and Huang)."""
