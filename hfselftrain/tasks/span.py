"""Extracting a phrase of the passage, or abstaining."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..data.records import Record
from ..data.schema import Example
from ..metrics.base import Evaluation
from ..metrics.spans import score_spans
from ..text.sentences import Span
from .base import Task


class SpanTask(Task):
    def score(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
        return score_spans(rows, answers, questions)

    def prediction(self, row: Example, record: Record) -> dict[str, Any]:
        return {"answer": record.get("answer", str)}

    def baselines(self, rows: Sequence[Example]) -> dict[str, Evaluation]:
        """Where some questions have no answer, a reader that has learned nothing scores as much by never answering."""
        if all(row["answers"]["text"] for row in rows):
            return {}
        return {"always_abstain": replace(score_spans(rows, [{"answer": ""}] * len(rows)), predictions=[])}

    def answer_at(self, passage: Example, phrase: Span) -> Span:
        return phrase
