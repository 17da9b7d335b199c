"""Ranking a passage's sentences."""

from collections.abc import Sequence
from typing import Any

from ..data.records import Record
from ..data.schema import Example, candidate_labels, candidate_spans
from ..metrics.answers import is_ranked, score_rankings
from ..metrics.base import Evaluation
from .base import Task, candidate_scores


class SentenceTask(Task):
    def score(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
        return score_rankings(rows, answers, questions)

    def prediction(self, row: Example, record: Record) -> dict[str, Any]:
        candidates = candidate_spans(row)
        if record.fields.get("candidate_scores") is not None:
            return {"candidate_scores": candidate_scores(record, len(candidates), "candidate")}
        answer = record.get("answer", str).strip()  # alone, it ranks the candidates that hold it above the rest
        return {"candidate_scores": [float(bool(answer) and answer in span.of(row["context"])) for span in candidates]}

    def is_scored(self, row: Example, questions: str = "auto") -> bool:
        return is_ranked(row, questions)

    def learns_from(self, row: Example) -> bool:
        return any(candidate_labels(row))

    def can_choose_in(self, passage: Example) -> bool:
        return len(passage["candidates"]["start"]) > 1
