"""A name, folder or Hub id to a reader."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from ..errors import UsageError
from ..options import checked_arguments
from ..roles.loading import WRITING_HEADS, ModelSpec, find_model, is_pretrained
from ..tasks import SENTENCE, SPAN_TASK, find_task
from ..tasks.base import Task
from .attentive import AttentiveReader
from .base import Reader, RerankingConfig
from .baselines.convolutional import ABCNNReader, CDSSMReader
from .baselines.word_count import WordCountReader
from .bidaf import BiDAFReader
from .cross_encoder import CrossEncoderReader
from .encoder_span import EncoderSpanReader
from .prompted import PromptedReader
from .sentence import SentenceReader

logger = logging.getLogger(__name__)

READERS: dict[str, type[Reader]] = {
    "attentive-reader": AttentiveReader,
    "bidaf": BiDAFReader,
    "cdssm": CDSSMReader,
    "abcnn": ABCNNReader,
    "word-count": WordCountReader,
    "norm-word-count": WordCountReader,
}


@checked_arguments
def load_reader(
    model: str | os.PathLike[str],
    task: str | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    lora: Mapping[str, Any] | None = None,
    prompts: Mapping[str, str] | None = None,
    train: bool = True,
) -> Reader:
    """Load a reader.

    Args:
        model: A run folder, a model folder, a Hub id, the name of a built-in model, or `pretrained` for the default.
        task: `sentence`, `span` or `passage`. By default the one saved with the model, or else that of its head.
        config: The model's options, as under `reader.config` in a recipe.
        lora: `peft.LoraConfig` fields, to train through adapters. `{}` takes the defaults.
        prompts: For a model that writes its answers.
        train: False has a run use the model as it is.

    Returns:
        The reader, on the best device at hand.

    Example:
        >>> load_reader("runs/handbook", task="passage", config={"shortlist": 50}).task
        'passage'
    """
    if is_pretrained(model):
        task = task or SPAN_TASK.name
        model = find_task(task).default_reader
    spec = find_model(model, Reader, READERS, config=dict(config or {}), lora=lora, prompts=prompts)
    wanted = find_task(task or _own_task(spec))
    kind = spec.own_class(Reader) or READERS.get(spec.kind or "") or _pretrained_kind(spec, wanted)
    if kind is not PromptedReader:
        spec.refuse("prompts", *["lora"] * (spec.kind in READERS))
    reranks, options = wanted.searches and issubclass(kind, SentenceReader), spec.given["config"]
    reranking = {key: options.pop(key) for key in RerankingConfig.__annotations__ if reranks and key in options}
    reranking = {**spec.saved.get("passage_options", {}), **reranking}
    if spec.saved.get("task") != wanted.name and kind in (CrossEncoderReader, EncoderSpanReader):
        spec.saved = {}  # they were another head's
    reader = kind.from_spec(spec)
    if reranks:
        reader.task, reader.reranking = wanted.name, RerankingConfig.parse(reranking, "reader.config.")
    if reader.task != wanted.name:
        raise UsageError(f"task is '{task}', but '{spec.name}' is a reader for '{reader.task}'")
    if reader.model is not None and not reader.is_trained:
        logger.warning(
            "'%s' has no trained head for %s, so its answers are random until a run trains it.", spec.name, wanted.name
        )
    reader.trainable = train
    return reader


def reader_task(model: str | os.PathLike[str], *, by_head: bool = True) -> str | None:
    """The task that `load_reader` would give it. Without `by_head`, None for a model that could learn another."""
    if is_pretrained(model):
        return SPAN_TASK.name if by_head else None
    spec = find_model(model, Reader, READERS)
    return _own_task(spec) if by_head or spec.saved or spec.kind in READERS else None


def _own_task(spec: ModelSpec) -> str:
    by_head = SPAN_TASK if spec.has_head("ForQuestionAnswering", *WRITING_HEADS) else SENTENCE
    kind = spec.own_class(Reader) or READERS.get(spec.kind or "")
    return spec.saved.get("task") or (kind.task if kind else by_head.name)


def _pretrained_kind(spec: ModelSpec, task: Task) -> type[Reader]:
    if spec.has_head(*WRITING_HEADS):
        return PromptedReader
    return EncoderSpanReader if task.extracts else CrossEncoderReader
