"""The YAML files of recipes and sweeps, and the files that they extend."""

from pathlib import Path
from typing import Any

import yaml

from ..data.files import read_text
from ..errors import UsageError
from ..shipped import shipped_folder, shipped_names
from .values import TextLoader

RECIPE_FOLDER = "{recipe_dir}"  # in a path, stands for the folder of the file


def read_layers(name: str, kind: str) -> list[tuple[Path, dict[str, Any]]]:
    """The file with its content, after all that it `extends`. `kind` is "recipes" or "sweeps"."""
    layers: list[tuple[Path, dict[str, Any]]] = []
    while name is not None:
        path = _find(str(name), kind, layers[0][0] if layers else None)
        if any(path.samefile(later) for later, _ in layers):
            raise UsageError(f"{path} extends itself")
        layers.insert(0, (path, _read(path, kind)))
        name = layers[0][1].pop("extends", None)
    return layers


def _find(name: str, kind: str, named_in: Path | None) -> Path:
    path = (named_in.parent if named_in else Path()) / Path(name).expanduser()
    if path.is_file():
        return path
    if name not in shipped_names(kind):
        place, names = f"{named_in}: " if named_in else "", ", ".join(shipped_names(kind))
        raise UsageError(f"{place}'{name}' is neither a file nor a shipped {kind[:-1]} ({names})")
    return shipped_folder(kind) / f"{name}.yaml"


def _read(path: Path, kind: str) -> dict[str, Any]:
    text = read_text(path)
    try:
        _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader), path)
        content = yaml.load(text, TextLoader if kind == "recipes" else yaml.SafeLoader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise UsageError(f"{path}{line}: not valid YAML: {getattr(error, 'problem', error)}") from error
    if not isinstance(content, dict):
        raise UsageError(f"{path} must hold keys and values")
    if kind == "sweeps":  # its names and grid stay typed, as they name its runs' folders
        typed = yaml.load(text, TextLoader)
        content |= {key: typed[key] for key in ("output_dir", "set") if key in content}
        if isinstance(content.get("arms"), dict):
            content["arms"] = dict(zip(content["arms"], typed["arms"].values(), strict=False))
    return _with_folder(content, str(path.resolve().parent))


def _refuse_repeated_keys(node: yaml.Node | None, path: Path) -> None:
    """YAML keeps only the last, which would drop settings without a word."""
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise UsageError(f"{path}, line {key.start_mark.line + 1}: '{key.value}' is given twice")
            seen.add(str(key.value))
            _refuse_repeated_keys(value, path)


def _with_folder(value: Any, folder: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_folder(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_folder(item, folder) for item in value]
    return value.replace(RECIPE_FOLDER, folder) if isinstance(value, str) else value
