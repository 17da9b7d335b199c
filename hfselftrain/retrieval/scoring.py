"""Scoring a search on labelled questions."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from datasets import Dataset

from ..data.corpus import passage_key, positive_texts
from ..data.schema import Example, answer_sentences, candidate_spans, iter_rows, make_example, names_of, normalise
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..metrics.retrieval import score_retrieval
from ..tasks import PASSAGE
from ..text.bm25 import best_places
from .fused import FusedIndex
from .fusion import Fusion

DEPTH = 200  # a passage that is ranked lower counts as missed


def labelled_questions(examples: Dataset, index: FusedIndex) -> tuple[FusedIndex, list[Example]]:
    """The index with the questions' own answers in it, and the rows that have a question."""
    rows = [row for row in iter_rows(PASSAGE.asked(examples, index.passages)) if row["question"]]
    if not rows:
        raise UsageError("the input is plain text with no questions; give labelled data, or `answer` with --question")
    own = [make_example(text, **names_of(row)) for row in rows for text in positive_texts(row)]
    return index.including(own), rows


def in_passages(rows: Sequence[Example], index: FusedIndex) -> list[Example]:
    """For answers within a text: a row for each question, whose answers are the passages that hold its sentence."""
    wanted = [{normalise(span.of(row["context"])) for span in answer_sentences(row)} for row in rows]
    every, holders = set().union(*wanted), defaultdict[str, list[str]](list)
    for passage in iter_rows(index.passages):
        for key in every.intersection(normalise(span.of(passage["context"])) for span in candidate_spans(passage)):
            holders[key].append(passage["context"])
    known, placed = set(index.keys), []
    for row, keys in zip(rows, wanted, strict=True):
        is_whole = keys and passage_key(row["context"]) in known
        texts = (
            [row["context"]] if is_whole else list(dict.fromkeys(text for key in sorted(keys) for text in holders[key]))
        )
        if texts:
            placed.append({**row, "pooled": True, "answers": {"text": texts, "answer_start": [0] * len(texts)}})
    return placed


def evaluate_fusions(
    index: FusedIndex, rows: Sequence[Example], fusions: Collection[Fusion]
) -> dict[Fusion, Evaluation]:
    """With no reader."""
    questions, found = [row["question"] for row in rows], defaultdict[Fusion, list[tuple[np.ndarray, np.ndarray]]](list)
    for scores in index.score(questions, held_out=questions):
        for fusion in fusions:
            places = best_places(fused := fusion.scores(scores.standard), DEPTH)
            found[fusion].append((places, fused[places]))
    return {
        fusion: score_retrieval(rows, (index.ranking(places.tolist(), scores) for places, scores in pairs))
        for fusion, pairs in found.items()
    }
