"""Readers that answer with a span of the passage, or abstain."""

from collections.abc import Sequence
from typing import Any

from ..data.schema import Example, make_example
from ..metrics.base import Evaluation
from ..metrics.spans import score_spans
from .base import Reader


class ExtractiveReader(Reader):
    task = "span"
    metric = "f1"

    def score_answers(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str) -> Evaluation:
        return score_spans(rows, answers, questions)

    def passage_scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """The score of each passage's best answer."""
        readings = self.read([make_example(passage, question) for passage in passages])
        return [max(reading.candidate_scores) for reading in readings]
