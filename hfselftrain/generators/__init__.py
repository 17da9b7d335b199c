"""Generators ask questions about text."""
