"""An attention-based convolutional model that ranks sentences."""
