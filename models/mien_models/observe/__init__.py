"""From pixels to readings of each face, with no model that Mien trained."""
