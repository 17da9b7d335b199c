"""Search, then read, with a confidence."""
