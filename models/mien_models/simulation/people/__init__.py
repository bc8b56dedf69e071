"""What simulated people are made from: a face model and portraits."""
