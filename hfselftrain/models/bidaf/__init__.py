"""Bidirectional attention flow, with a no-answer position."""
