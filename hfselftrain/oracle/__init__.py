"""Which candidates to train on. Arrays in, indices out: no model is known here."""
