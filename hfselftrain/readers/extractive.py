"""Readers that answer with a span of the passage, or abstain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from datasets import Dataset

from ..data.schema import Example, iter_rows, make_example
from ..metrics.base import Evaluation
from ..metrics.spans import score_spans
from .base import Reader


class ExtractiveReader(Reader):
    task = "span"
    metric = "f1"

    def score_answers(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str) -> Evaluation:
        return score_spans(rows, answers, questions)

    def baselines(self, dataset: Dataset) -> dict[str, Evaluation]:
        """Where some questions have no answer, a reader that has learned nothing scores as much by never answering."""
        rows = list(iter_rows(dataset))
        if all(row["answers"]["text"] for row in rows):
            return {}
        return {"always_abstain": replace(score_spans(rows, [{"answer": ""}] * len(rows)), predictions=[])}

    def passage_scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """The score of each passage's best answer."""
        readings = self.read([make_example(passage, question) for passage in passages])
        return [max(reading.candidate_scores) for reading in readings]
