"""Synthetic questions with no answer, so that generated pairs do not teach a reader that there always is one."""

import random
from collections.abc import Sequence

import numpy as np

from ..data.schema import Example, digest, pair_key, with_answers
from ..text.bm25 import BM25
from ..text.offsets import locate
from ..text.sentences import Span

PASSAGE_COLUMNS = ("passage_id", "title", "document", "context", "candidates", "pooled")
TRIES = 20


def with_unanswerable(picks: Sequence[Example], share: float, seed: int) -> list[Example]:
    """That share of the picks is moved, each to the passage of another that is most like it but lacks its answer."""
    rows, wanted = list(picks), round(share * len(picks))
    if not wanted:
        return rows
    passages = list({row["passage_id"]: row for row in picks}.values())
    index, taken = BM25([row["context"] for row in passages]), set(map(pair_key, picks))
    for place in random.Random(seed).sample(range(len(rows)), len(rows)):
        row = rows[place]
        for other in map(passages.__getitem__, np.argsort(-index.scores(row["question"]), kind="stable")[:TRIES]):
            moved = with_answers({**row, **{key: other[key] for key in PASSAGE_COLUMNS}}, [])
            whole = Span(0, len(other["context"]))
            if pair_key(moved) not in taken and not locate(row["answers"]["text"][0], other["context"], whole):
                rows[place] = {
                    **moved,
                    "id": digest(other["passage_id"], row["question"]),
                    "source": {"start": 0, "end": 0},
                }
                taken.add(pair_key(moved))
                wanted -= 1
                break
        if not wanted:
            break
    return rows
