"""Packs the top-level recipes/, sweeps/ and model_cards/ inside the package. The metadata is in pyproject.toml."""

from setuptools import find_packages, setup

SHIPPED = {f"hfselftrain.{folder}": folder for folder in ("recipes", "sweeps", "model_cards")}

setup(
    packages=[*find_packages(include=["hfselftrain*"]), *SHIPPED],
    package_dir={"hfselftrain": "hfselftrain", **SHIPPED},
    package_data={"hfselftrain": ["py.typed", "reporting/*.html"], **{package: ["**/*"] for package in SHIPPED}},
    include_package_data=False,
)
