"""Extracting a phrase of the passage, or abstaining."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from ..data.records import Record
from ..data.schema import Example
from ..errors import UsageError
from ..metrics.base import Evaluation, mean_of_counts, sum_by_passage
from ..metrics.spans import F1, AnswerVsNoAnswer, ExactMatch, unicode_f1, word_f1
from ..text.sentences import Span
from .base import Task


class SpanTask(Task):
    def score(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
        """The metrics of one prediction a row. All questions count, unless the filter is `answerable`."""
        if questions == "mixed":
            raise UsageError("the question filter 'mixed' is for rankings; spans take auto, answerable or all")
        pairs = zip(rows, answers, strict=True)
        counted = [
            (row, found["answer"]) for row, found in pairs if questions != "answerable" or row["answers"]["text"]
        ]
        if not counted:
            raise UsageError("no question can be scored: none has an answer")
        texts, references = [text for _, text in counted], [row["answers"]["text"] for row, _ in counted]
        metrics: dict[str, float] = {}
        for metric in (ExactMatch(), F1(), AnswerVsNoAnswer()):
            metrics |= metric.compute(predictions=texts, references=references)
        if not all(row["context"].isascii() for row, _ in counted):
            metrics["unicode_f1"] = 100 * fmean(map(unicode_f1, texts, references))
        counts = [[100 * score, 1] for score in map(word_f1, texts, references)]
        answerable = [score for (score, _), gold in zip(counts, references, strict=True) if gold]
        if 0 < len(answerable) < len(counted):  # abstaining alone can score well on the whole
            metrics["answerable_f1"] = fmean(answerable)
        passage_counts = sum_by_passage([row["passage_id"] for row, _ in counted], counts)
        return Evaluation({**metrics, "count": len(counted)}, list(answers), passage_counts, mean_of_counts)

    def prediction(self, row: Example, record: Record) -> dict[str, Any]:
        return {"answer": record.get("answer", str)}

    def baselines(self, rows: Sequence[Example]) -> dict[str, Evaluation]:
        """Where some questions have no answer, a reader that has learned nothing scores as much by never answering."""
        if all(row["answers"]["text"] for row in rows):
            return {}
        return {"always_abstain": replace(self.score(rows, [{"answer": ""}] * len(rows)), predictions=[])}

    def answer_at(self, passage: Example, phrase: Span) -> Span:
        return phrase
