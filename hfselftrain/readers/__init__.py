"""Readers answer questions. A baseline is a reader like any other."""
