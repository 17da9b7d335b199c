"""A name, folder or Hub id to a generator."""

import os
from collections.abc import Mapping
from typing import Any

from ..errors import UsageError
from ..options import checked_arguments
from ..roles.loading import WRITING_HEADS, find_model, is_pretrained
from ..tasks import SENTENCE, SPAN_TASK, find_task
from .answer_aware import AnswerAwareGenerator
from .base import Generator
from .baselines.phrase_based import PhraseBasedGenerator
from .baselines.rule_based import RuleBasedGenerator
from .baselines.rules import ClozeGenerator, DirectInGenerator, RetrievingGenerator
from .decoding import DecodingGenerator
from .prompted import PromptedGenerator
from .seq2seq_qg import Seq2SeqQGGenerator

DEFAULT_GENERATOR = "google/flan-t5-small"
GENERATORS: dict[str, type[Generator]] = {
    "seq2seq-qg": Seq2SeqQGGenerator,
    "answer-aware-qg": AnswerAwareGenerator,
    "cloze": ClozeGenerator,
    "ir": RetrievingGenerator,
    "direct-in": DirectInGenerator,
    "rule-based": RuleBasedGenerator,
    "phrase-based": PhraseBasedGenerator,
}


@checked_arguments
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
    """Load a generator.

    Args:
        model: A run folder, a model folder, a Hub id, the name of a built-in model, or `pretrained` for the default.
        task: What its answers are. By default the task saved with the model, or else `span` if it can give spans.
            In a run it follows the reader.
        config: The model's options, as under `generator.config` in a recipe.
        decoding: Settings of `generate()`, as under `generator.decoding`.
        lora: `peft.LoraConfig` fields, to train through adapters. `{}` takes the defaults.
        prompts: For a pretrained model, as under `generator.prompts`.
        train: False has a run use the model as it is.

    Returns:
        The generator, on the best device at hand.

    Example:
        >>> generator = load_generator("runs/handbook", decoding={"num_beams": 8})
    """
    model = DEFAULT_GENERATOR if is_pretrained(model) else model
    wanted = find_task(task) if task is not None else None
    spec = find_model(model, Generator, GENERATORS, config=config, decoding=decoding, lora=lora, prompts=prompts)
    if kind := spec.own_class(Generator) or GENERATORS.get(spec.kind or ""):
        spec.refuse("lora", "prompts")
    elif not spec.has_head(*WRITING_HEADS):
        raise UsageError(
            f"'{spec.name}' is a model of type {spec.kind}, which writes no text; take a seq2seq or causal model"
        )
    generator = (kind or PromptedGenerator).from_spec(spec)
    if wanted and wanted.extracts and not generator.proposes_answers:
        raise UsageError(f"task is '{task}', but '{spec.name}' asks about whole sentences and gives no shorter answer")
    generator.task = task or spec.saved.get("task") or (SPAN_TASK if generator.proposes_answers else SENTENCE).name
    if isinstance(generator, DecodingGenerator):
        generator.decoding = generator.decoding.changed(**spec.section("decoding"))
    generator.trainable = train
    return generator
