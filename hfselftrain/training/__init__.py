"""The self-training loop."""
