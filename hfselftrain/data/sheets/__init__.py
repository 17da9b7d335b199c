"""Users' tables of labelled questions."""
