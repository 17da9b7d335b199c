"""One module a format. Each turns records, or a file's text, into examples."""
