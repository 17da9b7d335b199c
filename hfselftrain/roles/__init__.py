"""What all roles share: features, losses, saving and loading."""
