"""Ranking passages for a question by their words."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import bm25s
import numpy as np
import Stemmer

from .words import STOP_WORDS, UNSPACED

TERM = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\w)+")
STEMMER = Stemmer.Stemmer("english")


def terms(text: str) -> list[str]:
    return [word for word in TERM.findall(text.casefold()) if word not in STOP_WORDS]


def stems(text: str) -> list[str]:
    return STEMMER.stemWords(terms(text))


class BM25:
    def __init__(self, texts: Sequence[str], stemmed: bool = False) -> None:
        self.stemmed, self.index = stemmed, bm25s.BM25()
        self.index.index([self._terms(text) or ["_"] for text in texts], show_progress=False)

    def scores(self, question: str) -> np.ndarray:
        """(texts,)"""
        return self.index.get_scores_from_ids(self.index.get_tokens_ids(self._terms(question)))

    def ceiling(self, question: str) -> float:
        """What no text can score more than: the sum of its terms' idf. A term that no text has counts as the rarest."""
        starts, total = self.index.scores["indptr"], self.index.scores["num_docs"]
        ids = map(self.index.vocab_dict.get, self._terms(question))
        holders = np.array([0 if id is None else starts[id + 1] - starts[id] for id in ids])
        return float(np.log1p((total - holders + 0.5) / (holders + 0.5)).sum()) or 1.0

    def shortlist(self, question: str, size: int) -> list[int]:
        return best_places(self.scores(question), size).tolist()

    def save(self, folder: Path) -> None:
        self.index.save(folder, show_progress=False)

    @classmethod
    def load(cls, folder: Path, stemmed: bool = False) -> Self:
        loaded = cls.__new__(cls)
        loaded.stemmed, loaded.index = stemmed, bm25s.BM25.load(folder, mmap=True, show_progress=False)
        return loaded

    def _terms(self, text: str) -> list[str]:
        return stems(text) if self.stemmed else terms(text)


def best_places(scores: np.ndarray, size: int) -> np.ndarray:
    """The places of the highest scores, best first; on a tie, the earlier one."""
    places = (
        np.flatnonzero(scores >= np.partition(scores, -size)[-size]) if size < len(scores) else np.arange(len(scores))
    )
    return places[np.argsort(-scores[places], kind="stable")[:size]]
