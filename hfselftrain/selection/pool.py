"""The unlabeled text as a supply of new candidate questions."""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable

from datasets import Dataset

from ..data.schema import Example, answer_spans, digest, pair_key
from ..data.splits import column
from ..generators.base import Generator
from ..seeds import derive_seed
from ..text.sentences import Span


class CandidatePool:
    """Hands out passages in a seeded order, so that none comes twice before all have come once."""

    def __init__(self, passages: Dataset, known: Iterable[Example], seed: int, keep_repeats: bool = False) -> None:
        self.passages, self.seed, self.keep_repeats = passages, seed, keep_repeats
        self.queue = list(range(len(passages)))
        random.Random(derive_seed(seed, "pool")).shuffle(self.queue)
        self.position = 0  # how many have been handed out; the caller moves it on
        self.known = set(map(pair_key, known))

    def exclude(self, rows: Iterable[Example]) -> None:
        """These pairs are training data now, and are never candidates again."""
        self.known.update(map(pair_key, rows))

    def withhold(self, passage_ids: Collection[str]) -> None:
        """These passages are not handed out again."""
        ids = column(self.passages, "passage_id")
        self.queue = [index for index in self.queue if ids[index] not in passage_ids]

    def generate(self, generator: Generator, wanted: int, per_source: int, round: int) -> tuple[list[Example], dict]:
        """About `wanted` new candidates, or all that one pass over the text gives, and counts of what happened."""
        candidates: dict[tuple[str, ...], Example] = {}
        counts = Counter(passages=0, generated=0, blank=0, answer_absent=0, given_away=0, repeated=0)
        places = (self.queue[(self.position + step) % len(self.queue)] for step in range(len(self.queue)))
        proposals = generator.propose_all(map(self.passages.__getitem__, places), derive_seed(self.seed, round))
        while len(candidates) < wanted and counts["passages"] < len(self.queue):
            needed = math.ceil((wanted - len(candidates)) / per_source)
            sources: list[tuple[Example, Span]] = []
            while len(sources) < needed and counts["passages"] < len(self.queue):
                passage, spans = next(proposals)
                counts["passages"] += 1
                sources += [(passage, span) for span in spans]
            for row in generator.generate(sources, per_source, derive_seed(self.seed, round, counts["passages"])):
                counts["generated"] += 1
                key: tuple[str, ...] = pair_key(row)
                if self.keep_repeats:  # the same question counts again for another answer
                    key = *key, str(answer_spans(row))
                    row["id"] = digest(*key)
                if fault := generator.fault(row):
                    counts[fault] += 1
                elif key[:2] in self.known or key in candidates:
                    counts["repeated"] += 1
                else:
                    candidates[key] = {**row, "round": round}
        return list(candidates.values()), dict(counts)
