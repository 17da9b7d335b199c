"""Sentences, words, offsets and BM25. Nothing here knows the example format."""
