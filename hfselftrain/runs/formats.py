"""The versions of a run's files, and the migrations that bring older ones up to date."""

from pathlib import Path
from typing import Any

from ..data.config import recorded
from ..data.files import read_json
from ..errors import UsageError

FORMAT = 1  # of metrics.json and trained_sentences.json
INPUTS_FORMAT = 2


def read_object(path: str | Path, newest_format: int = FORMAT) -> dict[str, Any]:
    record = next(read_json(str(path)), None)
    if record is None or record.get("format", int, newest_format) > newest_format:
        raise UsageError(f"{path} is empty, or was written by a newer hfselftrain; upgrade to open it")
    return record.fields


def read_inputs(path: Path) -> dict[str, Any]:
    """What a run started from. The keys that this adds keep an older run on the method that it began with."""
    inputs = read_object(path, INPUTS_FORMAT)
    if inputs["format"] < 2:
        inputs["ignores_patience"] = inputs["settings"]["loop"]["keep"] == "last"
        inputs["settings"]["data"] = recorded(inputs["settings"]["data"])
        inputs["settings"]["retriever"] = {"model": "bm25"}
    return inputs
