"""The unlabeled text as a supply of new candidate questions."""

import math
import random
from collections import Counter, deque
from collections.abc import Iterable

from datasets import Dataset

from ..data.schema import Example, normalise, pair_key
from ..data.sentences import Span
from ..generators.base import Generator
from ..seeds import derive_seed


class CandidatePool:
    """Hands out passages in a seeded order, so that none comes twice before all have come once."""

    def __init__(self, passages: Dataset, known: Iterable[Example], seed: int) -> None:
        self.passages, self.seed = passages, seed
        order = list(range(len(passages)))
        random.Random(derive_seed(seed, "pool")).shuffle(order)
        self.queue = deque(order)
        self.known = set(map(pair_key, known))

    def exclude(self, rows: Iterable[Example]) -> None:
        """These pairs are training data now, and are never candidates again."""
        self.known.update(map(pair_key, rows))

    def generate(self, generator: Generator, wanted: int, per_source: int, round: int) -> tuple[list[Example], dict]:
        """About `wanted` new candidates, or all that one pass over the text gives, and counts of what happened."""
        candidates: dict[tuple[str, str], Example] = {}
        counts = Counter(passages=0, generated=0, blank=0, repeated=0)
        while len(candidates) < wanted and counts["passages"] < len(self.queue):
            needed = math.ceil((wanted - len(candidates)) / per_source)
            sources: list[tuple[Example, Span]] = []
            while len(sources) < needed and counts["passages"] < len(self.queue):
                passage = self.passages[self.queue[0]]
                self.queue.rotate(-1)
                counts["passages"] += 1
                sources += [(passage, span) for span in generator.propose(passage)]
            for row in generator.generate(sources, per_source, derive_seed(self.seed, round, counts["passages"])):
                counts["generated"] += 1
                key = pair_key(row)
                if not normalise(row["question"]):
                    counts["blank"] += 1
                elif key in self.known or key in candidates:
                    counts["repeated"] += 1
                else:
                    candidates[key] = {**row, "round": round}
        return list(candidates.values()), dict(counts)
