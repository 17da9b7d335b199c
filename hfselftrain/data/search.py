"""Ranking passages for a question by their words."""

import re
from collections.abc import Sequence

import bm25s
import numpy as np

from .passages import UNSPACED
from .words import STOP_WORDS

TERM = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\w)+")


def terms(text: str) -> list[str]:
    return [word for word in TERM.findall(text.casefold()) if word not in STOP_WORDS]


class WordIndex:
    """BM25."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.size, self.index = len(texts), bm25s.BM25()
        self.index.index([terms(text) or ["_"] for text in texts], show_progress=False)

    def scores(self, question: str) -> np.ndarray:
        """(texts,)"""
        words = terms(question)
        return self.index.get_scores(words) if words else np.zeros(self.size, dtype=np.float32)
