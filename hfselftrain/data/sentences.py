"""Sentence boundaries, as character offsets."""

from functools import lru_cache
from typing import NamedTuple

from sentencex import get_sentence_boundaries


class Span(NamedTuple):
    """Character offsets into a passage; `end` is exclusive."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@lru_cache(maxsize=64)  # a passage's questions come one after another
def split_sentences(text: str) -> tuple[Span, ...]:
    """The sentences of a text, without the white space around them. None is blank."""
    sentences = []
    for boundary in get_sentence_boundaries("en", text):
        start, end = boundary["start_index"], boundary["end_index"]
        piece = text[start:end]
        if piece.strip():
            sentences.append(Span(end - len(piece.lstrip()), start + len(piece.rstrip())))
    return tuple(sentences)
