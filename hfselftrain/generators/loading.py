"""A name, folder or Hub id to a generator."""

import os
from collections.abc import Mapping
from typing import Any

from ..data.schema import TASKS
from ..errors import UsageError, check_choice
from ..roles.storage import locate_role, model_type, refuse_keys, writes_text
from .answer_aware import AnswerAwareGenerator
from .base import Generator
from .decoding import Decodes
from .phrase_based import PhraseBasedGenerator
from .prompted import PromptedGenerator
from .rule_based import RuleBasedGenerator
from .rules import ClozeGenerator, DirectInGenerator, RetrievingGenerator
from .seq2seq_qg import Seq2SeqQGGenerator

ARCHITECTURES: dict[str, Any] = {"seq2seq-qg": Seq2SeqQGGenerator, "answer-aware-qg": AnswerAwareGenerator}
RULES = {
    kind.rule: kind
    for kind in (ClozeGenerator, RetrievingGenerator, DirectInGenerator, RuleBasedGenerator, PhraseBasedGenerator)
}
BUILT_IN = [*ARCHITECTURES, *RULES]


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
    """A generator from a run folder, a model folder, a Hub id, or the name of an architecture or a baseline.

    `task` says what its answers are, sentences or spans; left out, it is the one saved with the model, or else
    `span` if it can give spans. In a run it follows the reader. The other arguments are the recipe keys of like name.

        >>> load_generator("runs/handbook", decoding={"num_beams": 8})
        >>> load_generator("google/flan-t5-base", train=False)
    """
    name = os.fspath(model)
    if task is not None:
        check_choice("task", task, TASKS)
    location, saved = (name, {}) if name in BUILT_IN else locate_role(name, "generator", BUILT_IN)
    kind = name if name in BUILT_IN else saved.get("rule") or model_type(location)
    if kind in BUILT_IN:
        refuse_keys(name, "generator", lora=lora, prompts=prompts or None)
    generator: Generator
    if kind in RULES:
        refuse_keys(name, "generator", decoding=decoding or None)
        generator = RULES[kind]({**saved.get("config", {}), **(config or {})})
        if name != kind:
            generator.load_learned(location)
    elif kind in ARCHITECTURES:
        architecture = ARCHITECTURES[kind]
        generator = architecture(config) if name == kind else architecture.from_pretrained(location, config)
    elif writes_text(location):
        generator = PromptedGenerator(location, config, lora, saved)
        generator.set_prompts({**saved.get("prompts", {}), **(prompts or {})})
    else:
        raise UsageError(f"'{name}' is a model of type {kind}, which writes no text; take a seq2seq or causal model")
    if task == "span" and not generator.proposes_answers:
        raise UsageError(f"task is 'span', but '{name}' asks about whole sentences and gives no shorter answer")
    generator.task = task or saved.get("task") or ("span" if generator.proposes_answers else "sentence")
    if isinstance(generator, Decodes):
        generator.set_decoding({**saved.get("decoding", {}), **(decoding or {})})
    generator.trainable = train
    return generator
