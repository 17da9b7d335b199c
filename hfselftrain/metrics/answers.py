"""A reader's predictions, scored against labelled examples."""

from collections.abc import Sequence
from typing import Any

from ..data.schema import Example, candidate_labels
from ..errors import UsageError, check_choice
from .base import Evaluation, mean_of_counts, sum_by_passage
from .ranking import MeanAveragePrecision, MeanReciprocalRank, PrecisionAtOne, average_precision

QUESTION_FILTERS = ("auto", "answerable", "mixed", "all")


def is_ranked(row: Example, questions: str = "auto") -> bool:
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


def score_rankings(
    rows: Sequence[Example], predictions: Sequence[dict[str, Any]], questions: str = "auto"
) -> Evaluation:
    """MAP, MRR and P@1 of one prediction a row."""
    counted = [(row, found) for row, found in zip(rows, predictions, strict=True) if is_ranked(row, questions)]
    if not counted:
        raise UsageError("no question can be scored: none has a correct candidate (and, if pooled, a wrong one)")
    scores = [found["candidate_scores"] for _, found in counted]
    labels = [list(map(int, candidate_labels(row))) for row, _ in counted]
    metrics: dict[str, float] = {}
    for metric in (MeanAveragePrecision(), MeanReciprocalRank(), PrecisionAtOne()):
        metrics |= metric.compute(predictions=scores, references=labels)
    counts = [[precision, 1] for precision in map(average_precision, scores, labels)]
    passage_counts = sum_by_passage([row["passage_id"] for row, _ in counted], counts)
    return Evaluation({**metrics, "count": len(counted)}, list(predictions), passage_counts, mean_of_counts)
