"""The experiment of Le, Tang and Huang."""
