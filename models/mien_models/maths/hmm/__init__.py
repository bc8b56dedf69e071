"""Hidden Markov models with Gaussian mixtures: learning and online filtering."""
