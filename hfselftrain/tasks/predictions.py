"""Scoring predictions that were made earlier: the output of `answer` or `ask`, or SQuAD's id-to-answer JSON."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ..data.document_labels import with_passages
from ..data.files import read_json
from ..data.loading import load_labels
from ..data.records import Record
from ..data.schema import Example, candidate_spans, iter_rows, text_key
from ..data.sources import Source, as_records
from ..errors import UsageError, check_choice
from ..metrics.questions import asked_answers, asked_sentences, score_questions
from ..options import checked_arguments
from ..text.sentences import Span
from . import PASSAGE, SENTENCE, SPAN_TASK, find_task, task_of
from .base import Task

logger = logging.getLogger(__name__)

Predictions = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, str]


@checked_arguments
def evaluate_predictions(
    examples: Source,
    predictions: Predictions,
    *,
    role: str | None = None,
    task: str | None = None,
    questions: str = "auto",
) -> dict[str, float]:
    """Score predictions that were made earlier.

    Args:
        examples: The labelled questions, as `load_examples` takes them.
        predictions: The output of `answer` or `ask`, as a file or as rows, or SQuAD's id-to-answer JSON.
        role: `reader` or `generator`. By default, the one that made such predictions.
        task: `sentence`, `span` or `passage`. By default, the one that the predictions fit.
        questions: Which questions count: `auto`, `answerable`, `mixed` or `all`.

    Returns:
        The metrics by name, and the `count` of what was scored.

    Example:
        >>> answers = load_reader("word-count").answer_all("questions.csv")
        >>> sorted(evaluate_predictions("questions.csv", answers))
        ['count', 'map', 'mrr', 'p_at_1']
    """
    dataset, records = load_labels(examples), _read(predictions)
    dataset = with_passages(dataset, None)  # refuses labels that were not matched to their documents
    given = find_task(task) if task else PASSAGE if records[0].has("passage_keys") else None
    role = role or ("generator" if records[0].has("source", "passage_id") else "reader")
    check_choice("role", role, ("reader", "generator"))
    if role == "generator":
        return _score_asked(list(iter_rows((given or SENTENCE).labelled(dataset))), records)
    rows = list(iter_rows((given or SENTENCE).asked(dataset)))
    rows, by_id = [row for row in rows if row["question"]], _by_id(rows, records)
    scored = given or _task(rows, by_id)
    rows = [row for row in rows if scored.is_scored(row, questions)]
    if missing := [row["id"] for row in rows if row["id"] not in by_id]:
        raise UsageError(f"{len(missing)} of {len(rows)} questions have no prediction; the first is {missing[0]}")
    if stale := [row["id"] for row in rows if not _is_about(by_id[row["id"]].fields, row, scored)]:
        raise UsageError(
            f"{len(stale)} of {len(rows)} predictions were made for another question or passage than their id now "
            f"names; the first is {by_id[stale[0]].place}, id {stale[0]}"
        )
    return scored.score(rows, [scored.prediction(row, by_id[row["id"]]) for row in rows], questions).metrics


def _is_about(prediction: Mapping[str, Any], row: Example, task: Task) -> bool:
    question, context, start, end = map(prediction.get, ("question", "context", "start", "end"))
    if isinstance(question, str) and text_key(question) != text_key(row["question"]):
        return False
    has_place = isinstance(start, int) and isinstance(end, int) and prediction.get("answer")
    is_there = not has_place or row["context"][start:end] == prediction["answer"]
    return task.searches or (is_there and context in (None, row["context"]))


def _read(predictions: Predictions) -> list[Record]:
    if isinstance(predictions, str | os.PathLike):
        records = list(read_json(os.fspath(predictions), unique_keys=True))
    else:
        items = [predictions] if isinstance(predictions, Mapping) else predictions
        if not isinstance(items, Iterable):
            raise UsageError(f"predictions is {predictions!r}; give a file, or its rows")
        records = list(as_records(items, "test", "prediction"))
    if len(records) == 1 and not records[0].has("id"):
        answers = records[0]
        records = [
            Record({"id": id, "answer": answers.get(id, str)}, f"{answers.place}, id {id}") for id in answers.fields
        ]
    if not records:
        raise UsageError("there are no predictions to score")
    return records


def _by_id(rows: list[Example], records: list[Record]) -> dict[str, Record]:
    by_id: dict[str, Record] = {}
    for record in records:
        if not record.name("id"):
            raise record.error("'id' is missing")
        if by_id.setdefault(record.name("id"), record) is not record:
            raise record.error(f"a second prediction for id {record.name('id')}")
    if unknown := by_id.keys() - {row["id"] for row in rows}:
        logger.warning("Predictions whose id is not in the data, not scored: %d", len(unknown))
    return by_id


def _task(rows: list[Example], by_id: dict[str, Record]) -> Task:
    """A ranking has scores, and whole candidates or nothing as its answers. Bare texts follow the data."""
    found = [(row, by_id[row["id"]].fields) for row in rows if row["id"] in by_id]
    if not any("candidate_scores" in fields for _, fields in found):
        return task_of(rows)
    whole = (
        "start" not in fields or (fields["start"], fields.get("end")) in candidate_spans(row) for row, fields in found
    )
    return SENTENCE if all(whole) else SPAN_TASK


def _score_asked(rows: list[Example], records: list[Record]) -> dict[str, float]:
    asked: dict[tuple[str, Span], str] = {}
    for record in records:
        source = Record(record.get("source", dict), f"{record.place}, source")
        span = Span(source.get("start", int), source.get("end", int))
        asked.setdefault((record.get("passage_id", str), span), record.get("question", str))
    sources = max(
        (asked_sentences(rows), asked_answers(rows)),
        key=lambda sources: len(asked.keys() & {(source.row["passage_id"], source.source) for source in sources}),
    )
    found = [asked.get((source.row["passage_id"], source.source)) for source in sources]
    if sources and found.count(None) == len(sources):
        raise UsageError("no prediction is about a sentence that the data asks about; run `ask` on the same file")
    if None in found:
        logger.warning("Sentences with no generated question, scored as empty: %d of %d", found.count(None), len(found))
    return score_questions(sources, [question or "" for question in found]).metrics
