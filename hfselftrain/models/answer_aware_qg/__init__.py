"""A question generator that is told the answer."""
