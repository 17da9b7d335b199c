"""What `answer` and `evaluate` ask of a search. It depends on whether their model has a retriever or an index."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from datasets import Dataset

from ..data.document_labels import has_document_labels
from ..data.grounding import are_spans
from ..data.loading import load_examples
from ..data.sources import Source
from ..readers.loading import reader_task
from ..retrieval.cache import open_index
from ..retrieval.retriever import load_retriever
from ..roles.loading import is_pretrained
from ..runs.layout import Run
from ..tasks import PASSAGE, find_task
from .loading import has_retriever, load_pipeline


def search(
    model: str,
    documents: Source | None,
    questions: Sequence[str],
    limit: int,
    shortlist: int | None,
    task: str | None,
    reading: Mapping[str, Any],
) -> Iterator[dict[str, Any]]:
    pipeline = load_pipeline(model, documents, task=task, **reading)
    if has_retriever(model) or Run(model).index.is_dir():
        return chain.from_iterable(pipeline.search_all(questions, limit, shortlist))
    return chain.from_iterable(pipeline.reader.search(one, pipeline.index, limit, shortlist) for one in questions)


def score_retriever(
    model: str, examples: Dataset, documents: Source | None, reading: Mapping[str, Any]
) -> dict[str, float]:
    retriever, run = load_retriever(model), Run(model)
    if documents is not None:
        return retriever.evaluation(examples, documents=open_index(documents, PASSAGE, retriever, **reading)).metrics
    return retriever.evaluation(
        examples, documents=retriever.open_index(run.index) if run.index.is_dir() else None
    ).metrics


def score_search(
    model: str, examples: Dataset, documents: Source | None, task: str | None, reading: Mapping[str, Any]
) -> dict[str, float] | None:
    """None where the model has no retriever, or these labels are for its reader."""
    if not has_retriever(model):
        return None
    if task or not (has_document_labels(examples) or is_pretrained(model)):
        is_search = find_task(task or str(reader_task(model))).searches
    else:
        is_plain = documents is None or has_document_labels(examples)
        is_search = not are_spans(examples, None if is_plain else load_examples(documents, **reading))
    if not is_search:
        return None
    if documents is None and not Run(model).index.is_dir():
        documents = PASSAGE.matched(examples, None)  # an FAQ is its own corpus
    return load_pipeline(model, documents, task=task, **reading).evaluation(examples).metrics
