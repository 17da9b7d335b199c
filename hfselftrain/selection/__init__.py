"""From generated pairs to those that are trained on: labels, scores and the oracle."""
