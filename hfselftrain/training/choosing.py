"""One round's choices: which candidates the oracle picks, and which rows the models are updated on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..data.schema import Example
from ..generators.base import Generator
from ..oracle.config import OracleConfig
from ..oracle.selection import judge, pick
from ..readers.base import Reader
from ..scoring.candidates import question_vectors, score_pool

Item = TypeVar("Item")


@dataclass
class Choice:
    candidates: list[Example]  # all of them, labelled and with their `scores`
    picks: list[Example]  # best first
    unanswerable: int = 0  # dropped by `keep_top`


def choose(
    candidates: Sequence[Example],
    quota: int,
    *,
    reader: Reader,
    generator: Generator,
    oracle: OracleConfig,
    by_reader: bool,
    known_questions: Sequence[str],
    probe: Sequence[Example],
    seed: int,
) -> Choice:
    """Lines 6 to 8 of Algorithm 1."""
    if not candidates:
        return Choice([], [])
    chance = np.random.default_rng(seed)
    pool = score_pool(candidates, reader, generator, oracle, by_reader, probe)
    scores = judge(oracle, {"rows": pool.rows, "probabilities": pool.probabilities}, pool.sides, chance)
    if oracle.keep_top:
        scores["in_top"] = pool.answerable
    rows = [
        {**row, "scores": {name: float(values[index]) for name, values in scores.items()}}
        for index, row in enumerate(pool.rows)
    ]
    eligible = np.flatnonzero(pool.answerable)
    merit = scores["confidence"] if oracle.order == "easy-first" else 1 - scores["confidence"]
    vectors = known_vectors = None
    if oracle.diversity and len(eligible):
        vectors = question_vectors(reader, [*(rows[index]["question"] for index in eligible), *known_questions])
        vectors, known_vectors = np.split(vectors, [len(eligible)])
    picked = eligible[pick(merit[eligible], quota, chance, oracle.diversity or 0.0, vectors, known_vectors)]
    return Choice(rows, [rows[index] for index in picked], len(rows) - len(eligible))


def subsample(items: Sequence[Item], size: int | None, seed: int) -> list[Item]:
    """Line 9: at most `size` of the items; None takes all."""
    return list(items) if size is None or size >= len(items) else random.Random(seed).sample(items, size)
