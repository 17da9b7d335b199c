"""Ranking a passage's sentences."""

from collections.abc import Sequence
from typing import Any

from ..data.records import Record
from ..data.schema import Example, candidate_labels, candidate_spans
from ..errors import UsageError, check_choice
from ..metrics.base import Evaluation, mean_of_counts, sum_by_passage
from ..metrics.ranking import MeanAveragePrecision, MeanReciprocalRank, PrecisionAtOne, average_precision
from .base import Task, candidate_scores

QUESTION_FILTERS = ("auto", "answerable", "mixed", "all")


class SentenceTask(Task):
    def score(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
        """MAP, MRR and P@1 of one prediction a row."""
        counted = [(row, found) for row, found in zip(rows, answers, strict=True) if self.is_scored(row, questions)]
        if not counted:
            raise UsageError("no question can be scored: none has a correct candidate (and, if pooled, a wrong one)")
        scores = [found["candidate_scores"] for _, found in counted]
        labels = [list(map(int, candidate_labels(row))) for row, _ in counted]
        metrics: dict[str, float] = {}
        for metric in (MeanAveragePrecision(), MeanReciprocalRank(), PrecisionAtOne()):
            metrics |= metric.compute(predictions=scores, references=labels)
        counts = [[precision, 1] for precision in map(average_precision, scores, labels)]
        passage_counts = sum_by_passage([row["passage_id"] for row, _ in counted], counts)
        return Evaluation({**metrics, "count": len(counted)}, list(answers), passage_counts, mean_of_counts)

    def prediction(self, row: Example, record: Record) -> dict[str, Any]:
        candidates = candidate_spans(row)
        if record.fields.get("candidate_scores") is not None:
            return {"candidate_scores": candidate_scores(record, len(candidates), "candidate")}
        answer = record.get("answer", str).strip()  # alone, it ranks the candidates that hold it above the rest
        return {"candidate_scores": [float(bool(answer) and answer in span.of(row["context"])) for span in candidates]}

    def is_scored(self, row: Example, questions: str = "auto") -> bool:
        """Whether the question counts: `answerable` needs a correct candidate, `mixed` a wrong one too.

        `auto` follows the literature: `mixed` for pooled candidates (TrecQA), `answerable` for running text (WikiQA).
        """
        check_choice("the question filter", questions, QUESTION_FILTERS)
        if questions == "auto":
            questions = "mixed" if row["pooled"] else "answerable"
        labels = candidate_labels(row)
        return bool(row["question"]) and (
            questions == "all" or (any(labels) and not (questions == "mixed" and all(labels)))
        )

    def learns_from(self, row: Example) -> bool:
        return any(candidate_labels(row))

    def can_choose_in(self, passage: Example) -> bool:
        return len(passage["candidates"]["start"]) > 1
