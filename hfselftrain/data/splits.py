"""The four parts of a run's data, kept apart from each other."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from datasets import Dataset
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..errors import UsageError
from .documents.passages import MAX_PASSAGE_CHARACTERS, Passage, cut
from .schema import (
    FEATURES,
    Example,
    candidate_spans,
    iter_rows,
    make_example,
    names_of,
    normalise,
    text_key,
    to_dataset,
)
from .vectors import WordVectors

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

DEV_SHARE = 0.2
MAX_DEV_SIZE = 2000
MIN_DOCUMENTS = 10  # with fewer, a dev set of whole documents would cover one or two topics


@dataclass
class Splits:
    train: Dataset
    dev: Dataset
    test: Dataset | None
    unlabeled: Dataset
    labelled: int  # how many training questions there were before some were withheld


@dataclass
class Corpus:
    """What a role may learn its vocabulary and limits from. Dev and test are not part of it."""

    train: Dataset
    unlabeled: Dataset
    word_vectors: WordVectors | None = None
    task: str = "sentence"


def column(dataset: Dataset, name: str) -> list:
    return dataset[name][:]


def select_where(dataset: Dataset, keep: Iterable[bool]) -> Dataset:
    return dataset.select([index for index, kept in enumerate(keep) if kept], keep_in_memory=True)


def split_off_dev(labelled: Dataset, size: int | None, seed: int) -> tuple[Dataset, Dataset]:
    """Train and dev with no passage in both: by document or, with few documents, by passage."""
    size = size or min(MAX_DEV_SIZE, max(1, round(DEV_SHARE * len(labelled))))
    if size >= len(labelled) > 1:
        raise UsageError(f"data.dev_size is {size}, but there are only {len(labelled)} labelled questions")
    passages = [normalise(context) for context in column(labelled, "context")]
    documents = _linked_documents(column(labelled, "document"), passages)
    in_dev = _fill(documents, size, seed) if len(set(documents)) >= MIN_DOCUMENTS else []
    unit = "document"
    if not size / 2 <= sum(in_dev) <= size * 2:
        in_dev, unit = _fill(passages, size, seed), "passage"
    if not any(in_dev):
        raise UsageError("all labelled questions are about one passage, so no dev set can be split off; give data.dev")
    logger.info("Split off %d of %d labelled questions as the dev set, by %s.", sum(in_dev), len(in_dev), unit)
    return select_where(labelled, (not flag for flag in in_dev)), select_where(labelled, in_dev)


def _linked_documents(documents: Sequence[str], passages: Sequence[str]) -> list[int]:
    """A group number per row; documents that share a passage fall into one group."""
    nodes: dict[tuple[str, str], int] = {}
    left = [nodes.setdefault(("document", name), len(nodes)) for name in documents]
    right = [nodes.setdefault(("passage", key), len(nodes)) for key in passages]
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(len(nodes), len(nodes)))
    return connected_components(graph, directed=False)[1][left].tolist()


def _fill(groups: Sequence[int] | Sequence[str], size: int, seed: int) -> list[bool]:
    """Flag whole groups, in seeded order, that come near `size` rows. At least one group is left."""
    sizes: Counter[int | str] = Counter(groups)
    order = list(sizes)
    random.Random(seed).shuffle(order)
    taken: set[int | str] = set()
    total = 0
    for group in order:
        if len(taken) < len(order) - 1 and abs(total + sizes[group] - size) < abs(total - size):
            taken.add(group)
            total += sizes[group]
    if not taken and len(order) > 1:
        taken.add(min(order, key=sizes.__getitem__))
    return [group in taken for group in groups]


def draw_over_passages(dataset: Dataset, limit: int | None, seed: int) -> Dataset:
    """At most `limit` rows. Every passage gives one before any gives a second."""
    if limit is None or limit >= len(dataset):
        return dataset
    passages = column(dataset, "passage_id")
    order = list(range(len(dataset)))
    random.Random(seed).shuffle(order)
    given: Counter[str] = Counter()
    turns = {}
    for index in order:
        turns[index] = given[passages[index]]
        given[passages[index]] += 1
    return dataset.select(sorted(sorted(order, key=turns.__getitem__)[:limit]), keep_in_memory=True)


def withhold_labels(labelled: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """That share of the rows, and the rest, with no passage in both. With one seed, a greater share holds a lesser."""
    passages = column(labelled, "passage_id")
    sizes, kept, total = Counter(passages), set(), 0
    for passage in random.Random(seed).sample(sorted(sizes), len(sizes)):
        if total >= share * len(passages):
            break
        kept.add(passage)
        total += sizes[passage]
    flags = [passage in kept for passage in passages]
    return select_where(labelled, flags), select_where(labelled, (not flag for flag in flags))


def first_passages(dataset: Dataset, limit: int | None) -> Dataset:
    """All rows of at most `limit` passages: those with the lowest ids, which is a fixed random draw."""
    passages = column(dataset, "passage_id")
    kept = set(sorted(set(passages))[:limit])
    return select_where(dataset, (passage in kept for passage in passages))


def distinct_passages(dataset: Dataset) -> Dataset:
    """Each passage once, without its questions and answers."""
    ids = column(dataset, "id")
    if (
        set(dataset.column_names) <= {*FEATURES, "also_in"}
        and ids == column(dataset, "passage_id")
        and len(set(ids)) == len(ids)
    ):
        return dataset
    return to_dataset(_distinct(iter_rows(dataset)))


def _distinct(rows: Iterable[Example]) -> Iterator[Example]:
    seen = set()
    for row in rows:
        if row["passage_id"] not in seen:
            seen.add(row["passage_id"])
            yield make_example(row["context"], candidates=candidate_spans(row), pooled=row["pooled"], **names_of(row))


def cut_long_passages(pool: Dataset, limit: int = MAX_PASSAGE_CHARACTERS) -> Dataset:
    """Cut passages to about `limit` characters: each question about one is read against all of it."""

    def parts(row: Example) -> list[Example]:
        if row["pooled"] or len(row["context"]) <= limit:
            return [row]
        return [
            make_example(text, **names_of(row), candidates=sentences)
            for text, sentences, _ in cut(Passage(row["context"], candidate_spans(row)), limit)
        ]

    if all(len(row["context"]) <= limit for row in iter_rows(pool)):
        return pool
    return to_dataset(_distinct(part for row in iter_rows(pool) for part in parts(row)))


def without_held_out(pool: Dataset, held_out: Iterable[Dataset]) -> Dataset:
    """Drop passages that are mostly held-out text, or that hold most of a held-out passage.

    Sentences are compared, not whole passages, as a document may be cut otherwise than its labelled copy.
    """
    holders: dict[str, set[str]] = defaultdict(set)
    lengths: dict[str, int] = {}
    wholes: set[str] = set()
    for dataset in held_out:
        for row in iter_rows(distinct_passages(dataset)):
            sentences = _sentence_keys(row)
            lengths[row["id"]] = sum(map(len, sentences))
            wholes.add(normalise(row["context"]))
            for sentence in sentences:
                holders[sentence].add(row["id"])

    def overlaps(row: Example) -> bool:
        sentences = _sentence_keys(row)
        shared = sentences & holders.keys()
        covered: Counter[str] = Counter()
        for sentence in shared:
            covered.update(dict.fromkeys(holders[sentence], len(sentence)))
        return (
            normalise(row["context"]) in wholes
            or 2 * sum(map(len, shared)) > sum(map(len, sentences))
            or any(2 * length > lengths[passage] for passage, length in covered.items())
        )

    return select_where(pool, (not overlaps(row) for row in iter_rows(pool)))


def _sentence_keys(row: Example) -> set[str]:
    return {normalise(span.of(row["context"])) for span in candidate_spans(row)}


def with_titles(dataset: Dataset, titles: Collection[str]) -> Dataset:
    return select_where(dataset, (title in titles for title in column(dataset, "title")))


def first_per_document(dataset: Dataset, limit: int) -> Dataset:
    seen: Counter[str] = Counter()
    keep = []
    for document in column(dataset, "document"):
        seen[document] += 1
        keep.append(seen[document] <= limit)
    return select_where(dataset, keep)


def subsample(items: Sequence[Item], size: int | None, seed: int) -> list[Item]:
    """At most `size` of the items; None takes all."""
    return list(items) if size is None or size >= len(items) else random.Random(seed).sample(items, size)


def count_generated(dataset: Dataset) -> int:
    return sum(map(bool, column(dataset, "source"))) if "source" in dataset.column_names else 0


def count_overlap(held_out: Dataset, others: Iterable[Dataset], by_passage: bool) -> int:
    """How many of its questions the others have too: about the same passage or, without `by_passage`, about any."""
    asked = set(map(text_key, column(held_out, "question")))

    def keys(dataset: Dataset) -> Iterator[tuple[str, str]]:
        for row in iter_rows(dataset):
            if (question := text_key(row["question"])) in asked:
                yield question, normalise(row["context"]) * by_passage

    seen = {key for other in others for key in keys(other)}
    return sum(key in seen for key in keys(held_out))
