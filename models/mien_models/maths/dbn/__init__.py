"""Dynamic Bayesian networks of binary nodes: learning and online filtering."""
