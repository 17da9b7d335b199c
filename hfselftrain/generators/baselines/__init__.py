"""The papers' generators that have no weights."""
