"""MRR, recall and nDCG over a corpus. A correct passage that was not ranked counts as missed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..data.corpus import answers_by_question, documents_by_question
from ..data.schema import Example, text_key
from ..errors import UsageError
from .base import Evaluation, mean_of_counts, sum_by_passage

DEPTHS = (1, 5, 10)
DISCOUNTS = 1 / np.log2(np.arange(2, 12))  # of nDCG's first ten places


def score_retrieval(rows: Sequence[Example], rankings: Iterable[Mapping[str, Any]]) -> Evaluation:
    """Each ranking has `passage_keys` and their `candidate_scores`. A question that several rows ask counts once.

    Where the label is a document, it needs `passage_documents` too, and each takes its best passage's rank.
    """
    rankings = list(rankings)
    correct, documents, values, passages = answers_by_question(rows), documents_by_question(rows), [], []
    if not any("-" in key for ranking in rankings for key in ranking["passage_keys"]):  # as in the first release
        correct = {question: {key.partition("-")[0] for key in keys} for question, keys in correct.items()}
    for row, ranking in zip(rows, rankings, strict=True):
        if wanted := correct.pop(question := text_key(row["question"]), None):
            ranked, scores = ranking["passage_keys"], ranking["candidate_scores"]
            if question in documents:
                wanted, (ranked, scores) = documents[question], _by_document(ranking)
            values.append(_of_question(np.array(scores), np.array([name in wanted for name in ranked]), len(wanted)))
            passages.append(row["passage_id"])
    if not values:
        raise UsageError("no question can be scored: none has an answer")
    names = ("mrr", *(f"recall_at_{depth}" for depth in DEPTHS), "ndcg_at_10")
    metrics = dict(zip(names, np.mean(values, axis=0).tolist(), strict=True))
    counts = sum_by_passage(passages, [[value[0], 1] for value in values])
    return Evaluation({**metrics, "count": len(values)}, [], counts, mean_of_counts)


def _by_document(ranking: Mapping[str, Any]) -> tuple[list[str], list[float]]:
    best: dict[str, float] = {}
    for names, score in zip(ranking["passage_documents"], ranking["candidate_scores"], strict=True):
        for name in names:
            best[name] = max(score, best.get(name, score))
    return list(best), list(best.values())


def _of_question(scores: np.ndarray, is_correct: np.ndarray, total: int) -> list[float]:
    """Ties count by their expected value."""
    own = scores[is_correct]  # (correct ones,)
    above, tied = (scores > own[:, None]).sum(1), (scores == own[:, None]).sum(1)
    recalls = [np.clip((depth - above) / tied, 0, 1).sum() / total for depth in DEPTHS]
    gain = sum(DISCOUNTS[first : first + size].sum() / size for first, size in zip(above, tied, strict=True))
    if not len(own):
        return [0.0, *recalls, 0.0]
    best = own.argmax()
    left = np.arange(tied[best], 0, -1)  # of the tied passages, at each of their places
    probabilities = np.minimum(1, (own == own[best]).sum() / left)
    first_here = probabilities * np.cumprod([1, *(1 - probabilities[:-1])])
    return [(first_here / (above[best] + 1 + np.arange(len(left)))).sum(), *recalls, gain / DISCOUNTS[:total].sum()]
