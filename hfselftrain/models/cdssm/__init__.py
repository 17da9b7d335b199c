"""A convolutional model of letter trigrams that ranks sentences."""
