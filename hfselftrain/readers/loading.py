"""A name, folder or Hub id to a reader."""

import os
from collections.abc import Mapping
from typing import Any

from ..data.schema import TASKS
from ..errors import UsageError, check_choice, check_keys
from ..roles.storage import architecture_names, locate_role, model_type, refuse_keys, writes_text
from .attentive import AttentiveReader
from .base import Reader
from .cross_encoder import CrossEncoderReader
from .prompted import PromptedReader
from .span import SpanReader
from .word_count import WordCountReader

BASELINES = {"word-count": lambda: WordCountReader(), "norm-word-count": lambda: WordCountReader(normalised=True)}
ARCHITECTURES = {"attentive-reader": AttentiveReader}
BUILT_IN = [*ARCHITECTURES, *BASELINES]


def load_reader(
    model: str | os.PathLike[str],
    task: str | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    lora: Mapping[str, Any] | None = None,
    prompts: Mapping[str, str] | None = None,
    train: bool = True,
) -> Reader:
    """A reader from a run folder, a model folder, a Hub id, or the name of an architecture or a baseline.

    Left out, `task` is the one saved with the model, or else that of its head. The other arguments are the
    recipe keys of like name.

        >>> load_reader("runs/handbook")
        >>> load_reader("cross-encoder/ms-marco-MiniLM-L6-v2", task="span", lora={"r": 8})
    """
    name = os.fspath(model)
    if task is not None:
        check_choice("task", task, TASKS)
    reader = _load(name, task, config, lora, prompts)
    if task not in (None, reader.task):
        raise UsageError(f"task is '{task}', but '{name}' is a reader for '{reader.task}'")
    reader.trainable = train
    return reader


def own_task(model: str) -> str | None:
    """The task of a built-in reader or of one that we saved; None for a model that could learn either."""
    return "sentence" if model in BUILT_IN else locate_role(model, "reader", BUILT_IN)[1].get("task")


def _load(name: str, task: str | None, config: Any, lora: Any, prompts: Any) -> Reader:
    saved: dict[str, Any]
    location, saved = (name, {"rule": name}) if name in BUILT_IN else locate_role(name, "reader", BUILT_IN)
    kind = saved.get("rule") or model_type(location)
    if kind in BUILT_IN:
        refuse_keys(name, "reader", lora=lora, prompts=prompts or None)
        if kind in BASELINES:
            check_keys(config or {}, (), "reader.config.")
            return BASELINES[kind]()
        return ARCHITECTURES[kind](config) if name == kind else ARCHITECTURES[kind].from_pretrained(location, config)
    if writes_text(location):
        prompted = PromptedReader(location, config, lora, saved)
        prompted.set_prompts({**saved.get("prompts", {}), **(prompts or {})})
        return prompted
    refuse_keys(name, "reader", prompts=prompts or None)
    extracts = any(head.endswith("ForQuestionAnswering") for head in architecture_names(location))
    task = task or saved.get("task") or ("span" if extracts else "sentence")
    reader_class = SpanReader if task == "span" else CrossEncoderReader
    return reader_class(location, config, lora, saved if saved.get("task") == task else None)
