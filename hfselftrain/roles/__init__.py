"""What readers and generators share."""
