"""A name, folder or Hub id to a reader."""

import os
from collections.abc import Mapping
from typing import Any

from ..errors import UsageError, check_choice, check_keys
from ..roles.storage import locate_role, model_type
from .attentive import AttentiveReader
from .base import Reader
from .word_count import WordCountReader

TASKS = ("sentence",)
BASELINES = {"word-count": lambda: WordCountReader(), "norm-word-count": lambda: WordCountReader(normalised=True)}
ARCHITECTURES = {"attentive-reader": AttentiveReader}


def load_reader(
    model: str | os.PathLike[str], task: str | None = None, *, config: Mapping[str, Any] | None = None
) -> Reader:
    """A reader from a run folder, a model folder, a Hub id, or the name of an architecture or a baseline.

    `config` sets fields of the model's configuration.

        >>> load_reader("runs/handbook")
        >>> load_reader("attentive-reader", config={"hidden_size": 128})
    """
    name = os.fspath(model)
    if task is not None:
        check_choice("task", task, TASKS)
    if name in ARCHITECTURES:
        return ARCHITECTURES[name](config)
    location, saved = (
        (name, {"rule": name}) if name in BASELINES else locate_role(name, "reader", [*ARCHITECTURES, *BASELINES])
    )
    if saved.get("rule") in BASELINES:
        check_keys(config or {}, (), "reader.config.")
        return BASELINES[saved["rule"]]()
    kind = model_type(location)
    if kind not in ARCHITECTURES:
        raise UsageError(f"'{name}' is a model of type {kind}; a reader must be of type {', '.join(ARCHITECTURES)}")
    return ARCHITECTURES[kind].from_pretrained(location, config)
