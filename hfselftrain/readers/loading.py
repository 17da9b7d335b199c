"""A name, folder or Hub id to a reader."""

import os
from collections.abc import Mapping
from typing import Any

from ..data.schema import TASKS
from ..errors import UsageError, check_choice, check_keys
from ..roles.storage import architecture_names, locate_role, model_type, refuse_keys, writes_text
from .attentive import AttentiveReader
from .base import Reader
from .bidaf import BiDAFReader
from .cross_encoder import CrossEncoderReader
from .pairs import ABCNNReader, CDSSMReader
from .passage import PASSAGE_OPTIONS, PassageReader, over_passages
from .prompted import PromptedReader
from .span import SpanReader
from .word_count import WordCountReader

BASELINES = {"word-count": False, "norm-word-count": True}  # whether it is normalised
ARCHITECTURES: dict[str, Any] = {
    "attentive-reader": AttentiveReader,
    "bidaf": BiDAFReader,
    "cdssm": CDSSMReader,
    "abcnn": ABCNNReader,
}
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
    if model in BUILT_IN:
        return ARCHITECTURES.get(model, WordCountReader).task
    return locate_role(model, "reader", BUILT_IN)[1].get("task")


def _load(name: str, task: str | None, config: Any, lora: Any, prompts: Any) -> Reader:
    location, saved = (name, dict[str, Any](rule=name)) if name in BUILT_IN else locate_role(name, "reader", BUILT_IN)
    kind, task = saved.get("rule") or model_type(location), task or saved.get("task")
    if kind not in BUILT_IN and writes_text(location):
        prompted = PromptedReader(location, config, lora, saved)
        prompted.set_prompts({**saved.get("prompts", {}), **(prompts or {})})
        return prompted
    refuse_keys(name, "reader", prompts=prompts or None, lora=lora if kind in BUILT_IN else None)
    config, by_passage = dict(config or {}), task == "passage"
    passage_options = {key: config.pop(key) for key in PASSAGE_OPTIONS if by_passage and key in config}

    def for_task(kind: Any) -> Any:
        return over_passages(kind) if by_passage and kind.task == "sentence" else kind

    reader: Reader
    if kind in BASELINES:
        check_keys(config, (), "reader.config.")
        reader = for_task(WordCountReader)(BASELINES[kind])
    elif kind in BUILT_IN:
        architecture = for_task(ARCHITECTURES[kind])
        reader = architecture(config) if name == kind else architecture.from_pretrained(location, config)
    else:
        extracts = any(head.endswith("ForQuestionAnswering") for head in architecture_names(location))
        task = task or ("span" if extracts else "sentence")
        encoder = for_task(SpanReader if task == "span" else CrossEncoderReader)
        reader = encoder(location, config, lora, saved if saved.get("task") == task else None)
    if isinstance(reader, PassageReader):
        reader.set_passage_options({**saved.get("passage_options", {}), **passage_options})
    return reader
