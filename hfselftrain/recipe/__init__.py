"""Recipes: YAML and dotted overrides to a run."""
