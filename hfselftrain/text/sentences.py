"""Sentence boundaries, as character offsets."""

import re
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
def split_sentences(text: str, window: int = 100_000) -> tuple[Span, ...]:
    """The sentences of a text, without the white space around them. None is blank.

    The splitter's time grows with the square of a text's length, so it reads `window` characters at a time.
    """
    sentences, offset = [], 0
    while offset < len(text):
        found = get_sentence_boundaries("en", text[offset : offset + window])
        edges = [(offset + boundary["start_index"], offset + boundary["end_index"]) for boundary in found]
        offset += window
        if offset < len(text) and len(edges) > 1:  # the last one may go on
            offset = edges.pop()[0]
        for start, end in edges:
            if (piece := text[start:end]).strip():
                sentences.append(Span(end - len(piece.lstrip()), start + len(piece.rstrip())))
    return tuple(sentences)


def pieces(text: str, span: Span, limit: int) -> list[Span]:
    """The span in parts of at most `limit` characters, cut at white space where there is some."""
    part = re.compile(rf"\S(?:.{{0,{limit - 2}}}\S)?(?=\s|\Z)|\S{{1,{limit}}}", re.DOTALL)
    return [span] if span.end - span.start <= limit else [Span(*match.span()) for match in part.finditer(text, *span)]
