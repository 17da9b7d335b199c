"""From a document's headings, paragraphs and list items to passages."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...text.sentences import Span, pieces, split_sentences
from ...text.words import UNSPACED
from ..schema import join_candidates

MAX_PASSAGE_CHARACTERS = 3000
SHORT_PASSAGE_CHARACTERS = 200  # under a heading, one shorter than this takes the next block too
MAX_WRAP_WIDTH = 200  # a longer line is a paragraph of its own
MAX_HEADING_WORDS = 8
HEADING, PARAGRAPH, ITEM = "heading", "paragraph", "item"

BULLET = re.compile(r"(?:[-*•–]|\d{1,3}[.)])\s")
CLOSED = re.compile(r"[.!?:;,。！？；：…][\"'”’)\]]*$")


class Block(NamedTuple):
    text: str
    kind: str = PARAGRAPH


class Passage(NamedTuple):
    text: str
    sentences: list[Span]
    heading: str = ""


def gather(blocks: Iterable[Block]) -> Iterator[Passage]:
    """Items stay with the paragraph before them, each on its own line. Headings become the passages' titles."""
    groups: list[tuple[str, list[str]]] = [("", [])]
    for text, kind in blocks:
        heading, lines = groups[-1]
        if not (text := " ".join(text.split())):
            continue
        if kind == HEADING:
            groups.append((f"{heading}: {text}" if heading and not lines else text, []))
        elif not lines or kind == ITEM or (heading and sum(map(len, lines)) < SHORT_PASSAGE_CHARACTERS):
            lines.append(text)
        else:
            groups.append((heading, [text]))
    if not groups[-1][1] and groups[-1][0]:  # with nothing under it, a heading is text
        groups[-1] = ("", [groups[-1][0]])
    for heading, lines in groups:
        text, places = join_candidates(lines, "\n")
        sentences = [
            part
            for place in places
            for start, end in split_sentences(place.of(text))
            for part in pieces(text, Span(place.start + start, place.start + end), MAX_PASSAGE_CHARACTERS)
        ]
        yield from cut(Passage(text, sentences, heading))


def cut(passage: Passage, limit: int = MAX_PASSAGE_CHARACTERS) -> Iterator[Passage]:
    """Parts of like length and, where whole sentences allow, at most `limit` characters."""
    parts: list[list[Span]] = []
    for sentence in passage.sentences:
        start = parts[-1][0].start if parts else 0
        left = len(passage.text) - start
        is_past_even = (sentence.start + sentence.end) / 2 - start > left / math.ceil(left / limit)
        if not parts or is_past_even or sentence.end - start > limit:
            parts.append([])
        parts[-1].append(sentence)
    for part in parts:
        start = part[0].start
        moved = [Span(sentence.start - start, sentence.end - start) for sentence in part]
        yield Passage(passage.text[start : part[-1].end], moved, passage.heading)


def split_passages(text: str) -> Iterator[Passage]:
    return gather(plain_blocks(text))


def plain_blocks(text: str) -> list[Block]:
    """Blank lines separate paragraphs. A short line with no closing mark, above a sentence, is a heading."""
    blocks = [block for part in re.split(r"\n\s*\n", text) for block in line_blocks(part.splitlines())]
    for index, (block, following) in enumerate(pairwise(blocks)):
        is_title = not CLOSED.search(block.text) and len(block.text.split()) <= MAX_HEADING_WORDS
        if is_title and block.kind == PARAGRAPH and len(block.text) <= 80 and CLOSED.search(following.text):
            blocks[index] = Block(block.text, HEADING)
    return blocks


def line_blocks(lines: Sequence[str]) -> list[Block]:
    """The lines of one paragraph, joined where they were only wrapped."""
    lines = [line.strip() for line in lines if line.strip()]
    width = max(map(len, lines), default=0)
    blocks: list[Block] = []
    for previous, line in pairwise(["", *lines]):
        if re.fullmatch(r"([-=~*_])\1{2,}", line):
            blocks[-1:] = (
                [Block(blocks[-1].text, HEADING)] if len(blocks) == 1 and blocks[0].text == previous else blocks[-1:]
            )
        elif marked := re.fullmatch(r"#{1,6}\s+(.*?)[\s#]*", line):
            blocks.append(Block(marked[1], HEADING))
        elif BULLET.match(line):
            blocks.append(Block(line, ITEM))
        elif not blocks or blocks[-1].kind == HEADING:
            blocks.append(Block(line))
        elif _is_wrapped(previous, line, width):
            is_one_word = re.search(r"\w-$", previous) or (UNSPACED.match(previous[-1]) and UNSPACED.match(line))
            blocks[-1] = Block(blocks[-1].text + ("" if is_one_word else " ") + line, blocks[-1].kind)
        else:
            blocks.append(Block(line, PARAGRAPH if width > MAX_WRAP_WIDTH else ITEM))
    return blocks


def _is_wrapped(line: str, following: str, width: int) -> bool:
    """A line was ended on purpose if the next word would easily have fitted on it."""
    if following[0].islower() or line.endswith(","):
        return True
    word = 1 if UNSPACED.match(following) else len(following.split()[0])
    return width <= MAX_WRAP_WIDTH and len(line) + word >= 0.7 * width
