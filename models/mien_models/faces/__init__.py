"""Finding and following faces, their pose and their neutral baselines."""
