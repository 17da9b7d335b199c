"""MRR and recall over a corpus. A correct passage that was not ranked counts as missed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data.corpus import answers_by_question
from ..data.schema import Example, text_key
from ..errors import UsageError
from .base import Evaluation, mean_of_counts, sum_by_passage

DEPTHS = (1, 5, 10)


def score_retrieval(rows: Sequence[Example], rankings: Sequence[Mapping[str, Any]]) -> Evaluation:
    """Each ranking has `passage_keys` and their `candidate_scores`. A question that several rows ask counts once."""
    correct, values, passages = answers_by_question(rows), [], []
    if not any("-" in key for ranking in rankings for key in ranking["passage_keys"]):  # as in the first release
        correct = {question: {key.partition("-")[0] for key in keys} for question, keys in correct.items()}
    for row, ranking in zip(rows, rankings, strict=True):
        if keys := correct.pop(text_key(row["question"]), None):
            is_correct = np.array([key in keys for key in ranking["passage_keys"]])
            values.append(_of_question(np.array(ranking["candidate_scores"]), is_correct, len(keys)))
            passages.append(row["passage_id"])
    if not values:
        raise UsageError("no question can be scored: none has an answer")
    names = ("mrr", *(f"recall_at_{depth}" for depth in DEPTHS))
    metrics = dict(zip(names, np.mean(values, axis=0).tolist(), strict=True))
    counts = sum_by_passage(passages, [[value[0], 1] for value in values])
    return Evaluation({**metrics, "count": len(values)}, [], counts, mean_of_counts)


def _of_question(scores: np.ndarray, is_correct: np.ndarray, total: int) -> list[float]:
    """Ties count by their expected value."""
    own = scores[is_correct]  # (correct ones,)
    above, tied = (scores > own[:, None]).sum(1), (scores == own[:, None]).sum(1)
    recalls = [np.clip((depth - above) / tied, 0, 1).sum() / total for depth in DEPTHS]
    if not len(own):
        return [0.0, *recalls]
    best = own.argmax()
    left = np.arange(tied[best], 0, -1)  # of the tied passages, at each of their places
    probabilities = np.minimum(1, (own == own[best]).sum() / left)
    first_here = probabilities * np.cumprod([1, *(1 - probabilities[:-1])])
    return [(first_here / (above[best] + 1 + np.arange(len(left)))).sum(), *recalls]
