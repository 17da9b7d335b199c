"""Where the shipped recipes, sweeps and card templates are."""

from pathlib import Path


def shipped_folder(name: str) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it beside the package."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name


def shipped_names(kind: str) -> list[str]:
    """Of the "recipes" or the "sweeps"."""
    folder = shipped_folder(kind)
    names = (path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.yaml"))
    return sorted(name for name in names if not name.startswith("accelerate/"))
