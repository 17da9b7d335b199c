"""Scores of rankings and of generated questions. None needs the network."""
