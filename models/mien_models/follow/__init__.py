"""From evidence over time to posteriors: people, their baselines and their filters."""
