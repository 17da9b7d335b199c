"""Scoring predictions that were made earlier: the output of `answer` or `ask`, or SQuAD's id-to-answer JSON."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ..data.corpus import whole_passage_rows
from ..data.files import read_json
from ..data.grounding import ground
from ..data.loading import Source, load_examples
from ..data.records import Record
from ..data.schema import TASKS, Example, candidate_spans, iter_rows, task_of
from ..data.sentences import Span
from ..errors import UsageError, check_choice
from .answers import is_ranked, score_rankings
from .questions import asked_answers, asked_sentences, score_questions
from .retrieval import score_retrieval
from .spans import score_spans

logger = logging.getLogger(__name__)

Predictions = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, str]


def evaluate_predictions(
    examples: Source,
    predictions: Predictions,
    *,
    role: str | None = None,
    task: str | None = None,
    questions: str = "auto",
) -> dict[str, float]:
    """The metrics of a predictions file, or of its rows. Left out, `role` and `task` are read from them.

    >>> evaluate_predictions("test.json", "answers.jsonl")
    {'map': 0.83, 'mrr': 0.83, 'p_at_1': 0.72, 'count': 50}
    """
    dataset, records = load_examples(examples, split="test"), _read(predictions)
    task = task or ("passage" if records[0].has("passage_keys") else None)
    rows = list(iter_rows(dataset if task == "passage" else ground(dataset, None)))
    role = role or ("generator" if records[0].has("source", "passage_id") else "reader")
    check_choice("role", role, ("reader", "generator"))
    if role == "generator":
        return _score_asked(whole_passage_rows(rows) if task == "passage" else rows, records)
    rows, by_id = [row for row in rows if row["question"]], _by_id(rows, records)
    task = task or _task(rows, by_id)
    check_choice("task", task, TASKS)
    return _score_answered(rows, by_id, task, questions)


def _read(predictions: Predictions) -> list[Record]:
    if isinstance(predictions, str | os.PathLike):
        records = list(read_json(os.fspath(predictions)))
    else:
        items = [predictions] if isinstance(predictions, Mapping) else predictions
        records = [Record(dict(item), f"prediction {number}") for number, item in enumerate(items, 1)]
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


def _task(rows: list[Example], by_id: dict[str, Record]) -> str:
    """A ranking has scores, and whole candidates or nothing as its answers. Bare texts follow the data."""
    found = [(row, by_id[row["id"]].fields) for row in rows if row["id"] in by_id]
    if not any("candidate_scores" in fields for _, fields in found):
        return task_of(rows)
    whole = (
        "start" not in fields or (fields["start"], fields.get("end")) in candidate_spans(row) for row, fields in found
    )
    return "sentence" if all(whole) else "span"


def _score_answered(rows: list[Example], by_id: dict[str, Record], task: str, questions: str) -> dict[str, float]:
    rows = [row for row in rows if task != "sentence" or is_ranked(row, questions)]
    if missing := [row["id"] for row in rows if row["id"] not in by_id]:
        raise UsageError(f"{len(missing)} of {len(rows)} questions have no prediction; the first is {missing[0]}")
    if task == "span":
        return score_spans(rows, [{"answer": by_id[row["id"]].get("answer", str)} for row in rows], questions).metrics
    if task == "passage":
        return score_retrieval(rows, [_ranking(by_id[row["id"]]) for row in rows]).metrics
    scored = [{"candidate_scores": _candidate_scores(row, by_id[row["id"]])} for row in rows]
    return score_rankings(rows, scored, questions).metrics


def _ranking(record: Record) -> dict[str, list]:
    keys, scores = record.get("passage_keys", list), record.get("candidate_scores", list)
    if len(keys) != len(scores) or not all(isinstance(score, int | float) and score == score for score in scores):
        raise record.error("'candidate_scores' must be numbers, one for each of 'passage_keys'")
    return {"passage_keys": keys, "candidate_scores": scores}


def _candidate_scores(row: Example, record: Record) -> list[float]:
    candidates = candidate_spans(row)
    if record.fields.get("candidate_scores") is None:
        # An answer's text alone ranks the candidates that hold it above the rest.
        answer = record.get("answer", str).strip()
        return [float(bool(answer) and answer in span.of(row["context"])) for span in candidates]
    scores = record.get("candidate_scores", list)
    if len(scores) != len(candidates) or not all(isinstance(score, int | float) and score == score for score in scores):
        raise record.error(f"'candidate_scores' must be {len(candidates)} numbers, one for each candidate")
    return scores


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
