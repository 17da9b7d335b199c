"""Hard negatives: the passages that a training question is set against."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable

from rapidfuzz import fuzz

from ..data.corpus import answers_by_question, documents_by_question, with_candidates
from ..data.schema import Example, candidate_spans, normalise, text_key, with_answers
from .index import Index

NEAR_COPY = 85  # rapidfuzz's similarity, out of 100
LEAST_QUOTED = 40  # a shorter text may stand in another by coincidence
RANDOM_SHARE = 0.3  # of the wrong candidates


def add_negatives(rows: Iterable[Example], index: Index, count: int, labels: Iterable[Example] = ()) -> list[Example]:
    """Each row's passage among `count` negatives: the likeliest by BM25, and some at random.

    No passage that the `labels` give as an answer to the same question is one of them, nor one of a document
    that answers it.
    """
    correct = answers_by_question(labels := list(labels))
    if documents := documents_by_question(labels):
        keys: dict[str, set[str]] = defaultdict(set)
        for key, names in zip(index.keys, index.documents, strict=True):
            for name in names:
                keys[name].add(key)
        for question, relevant in documents.items():
            correct[question].update(*(keys[name] for name in relevant))
    return [_with_negatives(row, index, count, correct.get(text_key(row["question"]), ())) for row in rows]


def _with_negatives(row: Example, index: Index, count: int, also_correct: Collection[str]) -> Example:
    own, rng = row["context"], random.Random(row["id"])
    plain, negatives = normalise(own), list[str]()
    drawn = rng.sample(range(len(index.keys)), min(len(index.keys), 4 * count))
    likeliest = index.words.shortlist(row["question"], 4 * count)
    for places, until in ((likeliest, count - round(RANDOM_SHARE * count)), (drawn, count)):
        for place in places:
            text = index.texts[place]
            is_wanted = len(negatives) < until and text not in negatives and index.keys[place] not in also_correct
            if is_wanted and not _is_near_copy(plain, normalise(text)):
                negatives.append(text)
    place = rng.randint(0, len(negatives))
    pooled = with_candidates(row, [*negatives[:place], own, *negatives[place:]])
    answer = candidate_spans(pooled)[place]
    if row.get("source"):
        pooled["source"] = {edge: offset + answer.start for edge, offset in row["source"].items()}
    return with_answers(pooled, [answer])


def _is_near_copy(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return (len(short) >= LEAST_QUOTED and short in long) or bool(fuzz.ratio(short, long, score_cutoff=NEAR_COPY))
