"""What simulated people do, over time."""
