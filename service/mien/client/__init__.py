"""Clients of a Mien server: one subscribes to a stream, and one feeds it."""
