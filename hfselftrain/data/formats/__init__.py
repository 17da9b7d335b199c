"""The layouts of public data sets, one a module."""
