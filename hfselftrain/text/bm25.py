"""Ranking passages for a question by their words."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import bm25s
import numpy as np

from .words import STOP_WORDS, UNSPACED

TERM = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\w)+")


def terms(text: str) -> list[str]:
    return [word for word in TERM.findall(text.casefold()) if word not in STOP_WORDS]


class BM25:
    def __init__(self, texts: Sequence[str]) -> None:
        self.index = bm25s.BM25()
        self.index.index([terms(text) or ["_"] for text in texts], show_progress=False)

    def scores(self, question: str) -> np.ndarray:
        """(texts,)"""
        return self.index.get_scores_from_ids(self.index.get_tokens_ids(terms(question)))

    def shortlist(self, question: str, size: int) -> list[int]:
        """The places of the best texts; on a tie, the earlier one."""
        return np.argsort(-self.scores(question), kind="stable")[:size].tolist()

    def save(self, folder: Path) -> None:
        self.index.save(folder, show_progress=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        loaded = cls.__new__(cls)
        loaded.index = bm25s.BM25.load(folder, mmap=True, show_progress=False)
        return loaded
