"""Finding the passages of a corpus that may answer a question."""
