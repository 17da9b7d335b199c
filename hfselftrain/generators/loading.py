"""A name, folder or Hub id to a generator."""

import os
from collections.abc import Mapping
from typing import Any

from ..data.schema import TASKS
from ..errors import UsageError, check_choice
from ..roles.storage import locate_role, model_type, refuse_keys, writes_text
from .base import Generator
from .prompted import PromptedGenerator
from .seq2seq_qg import Seq2SeqQGGenerator

ARCHITECTURES = {"seq2seq-qg": Seq2SeqQGGenerator}


def load_generator(
    model: str | os.PathLike[str],
    task: str | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    decoding: Mapping[str, Any] | None = None,
    lora: Mapping[str, Any] | None = None,
    prompts: Mapping[str, str] | None = None,
    train: bool = True,
) -> Generator:
    """A generator from a run folder, a model folder, a Hub id or the name of an architecture.

    `task` says what its answers are, sentences or spans; left out, it is the one saved with the model, or else
    `span`. In a run it follows the reader. The other arguments are the recipe keys of like name.

        >>> load_generator("runs/handbook", decoding={"num_beams": 8})
        >>> load_generator("google/flan-t5-base", train=False)
    """
    name = os.fspath(model)
    if task is not None:
        check_choice("task", task, TASKS)
    location, saved = (name, {}) if name in ARCHITECTURES else locate_role(name, "generator", ARCHITECTURES)
    kind = name if name in ARCHITECTURES else model_type(location)
    generator: Seq2SeqQGGenerator | PromptedGenerator
    if kind in ARCHITECTURES:
        refuse_keys(name, "generator", lora=lora, prompts=prompts or None)
        if task == "span":
            raise UsageError(f"task is 'span', but '{name}' asks about whole sentences and gives no shorter answer")
        generator = (
            ARCHITECTURES[kind](config) if name == kind else ARCHITECTURES[kind].from_pretrained(location, config)
        )
    elif writes_text(location):
        generator = PromptedGenerator(location, config, lora, saved)
        generator.set_prompts({**saved.get("prompts", {}), **(prompts or {})})
        generator.task = task or saved.get("task", "span")
    else:
        raise UsageError(f"'{name}' is a model of type {kind}, which writes no text; take a seq2seq or causal model")
    generator.set_decoding({**saved.get("decoding", {}), **(decoding or {})})
    generator.trainable = train
    return generator
