"""The sequence-to-sequence question generator."""
