"""The two roles' opinions of the candidates, as the arrays that the oracle reads."""
