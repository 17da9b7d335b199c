"""Lines 6 to 8 of Algorithm 1: which of a round's candidates are trained on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..data.schema import Example
from ..generators.base import Generator
from ..readers.base import Reader
from ..seeds import derive_seed
from .config import OracleConfig
from .labels import with_unanswerable
from .oracle import judge, pick
from .scores import question_vectors, score_pool


@dataclass
class Choice:
    candidates: list[Example]  # all of them, labelled and with their `scores`
    picks: list[Example]  # best first
    outside_top: int = 0  # dropped by `keep_top`


@dataclass
class Selector:
    reader: Reader
    generator: Generator
    oracle: OracleConfig
    seed: int = 0
    by_reader: bool = False  # the reader's best answer replaces each candidate's own
    unanswerable_share: float = 0.0
    known_questions: list[str] = field(default_factory=list)  # all that have been trained on

    def select(self, candidates: Sequence[Example], quota: int, round: int, held_out: Sequence[Example]) -> Choice:
        """The look-ahead probes on `held_out`: labelled rows that the models have not fitted."""
        if not candidates:
            return Choice([], [])
        oracle, rng, probe = self.oracle, np.random.default_rng(derive_seed(self.seed, "oracle", round)), list(held_out)
        random.Random(derive_seed(self.seed, "probe", round)).shuffle(probe)
        pool = score_pool(candidates, self.reader, self.generator, oracle, self.by_reader, probe)
        scores = judge(oracle, {"rows": pool.rows, "probabilities": pool.probabilities}, pool.sides, rng)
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
            questions = [*(rows[index]["question"] for index in eligible), *self.known_questions]
            vectors, known_vectors = np.split(question_vectors(self.reader, questions), [len(eligible)])
        picked = eligible[pick(merit[eligible], quota, rng, oracle.diversity or 0.0, vectors, known_vectors)]
        seed = derive_seed(self.seed, "unanswerable", round)
        picks = with_unanswerable([rows[index] for index in picked], self.unanswerable_share, seed)
        return Choice(rows, picks, len(rows) - len(eligible))
