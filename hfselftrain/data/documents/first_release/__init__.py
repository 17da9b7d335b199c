"""How the first release cut documents into passages. Its runs resume through this, so none of it may change."""
