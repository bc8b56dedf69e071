"""Teaches the network that tells hidden parts, on real and simulated faces with things painted over them."""
