"""What every document is read into: headings, paragraphs, list items, table rows and code. Also plain text's."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ...text.words import UNSPACED

MAX_WRAP_WIDTH = 200  # a longer line is a paragraph of its own
MAX_HEADING_WORDS = 8
HEADING, PARAGRAPH, ITEM, ROW, CODE_BLOCK = "heading", "paragraph", "item", "row", "code"
LOWEST_HEADING = 9

BULLET = re.compile(r"(?:[-*•–]|\d{1,3}[.)])\s")
CLOSED = re.compile(r"[.!?:;,。！？；：…][\"'”’)\]]*$")


class Block(NamedTuple):
    text: str
    kind: str = PARAGRAPH
    level: int = (
        1  # of a heading or an item; a later paragraph of an item is one deeper. An empty heading ends its level
    )


def is_closed(text: str) -> bool:
    return bool(CLOSED.search(text[-20:]))


def row_block(header: Sequence[str], cells: Sequence[str]) -> Block:
    """A table's row that names its columns, so that it can be read alone."""
    named = [
        f"{name.rstrip(':')}: {cell}" if name and name != cell else cell
        for name, cell in zip_longest(header, cells)
        if cell
    ]
    if not any(header):
        return Block((": " if len(named) == 2 and not is_closed(named[0]) else " | ").join(named), ROW)
    return Block(" ".join([*(part if part.endswith(".") else f"{part};" for part in named[:-1]), *named[-1:]]), ROW)


def plain_blocks(text: str) -> list[Block]:
    """Blank lines separate paragraphs. A short line with no closing mark, above a sentence, is a heading."""
    blocks = [block for part in re.split(r"\n\s*\n", text) for block in line_blocks(part.splitlines())]
    for index, (block, following) in enumerate(pairwise(blocks)):
        is_title = len(block.text) <= 80 and not is_closed(block.text) and len(block.text.split()) <= MAX_HEADING_WORDS
        if is_title and block.kind == PARAGRAPH and is_closed(following.text):
            blocks[index] = Block(block.text, HEADING, LOWEST_HEADING)
    return blocks


def line_blocks(lines: Sequence[str]) -> list[Block]:
    """The lines of one paragraph, joined where they were only wrapped."""
    lines = [line.strip() for line in lines if line.strip()]
    width = max(map(len, lines), default=0)
    blocks: list[tuple[list[str], str, int]] = []
    for previous, line in pairwise(["", *lines]):
        if re.fullmatch(r"([-=~*_])\1{2,}", line):
            if len(blocks) == 1 and blocks[0][0] == [previous]:
                blocks = [([previous], HEADING, 1 + "=-~*_".index(line[0]))]
        elif marked := re.match(r"(#{1,6})\s", line):
            blocks.append(([line[marked.end() :].rstrip("# \t").strip()], HEADING, len(marked[1])))
        elif BULLET.match(line):
            blocks.append(([line], ITEM, 1))
        elif not blocks or blocks[-1][1] == HEADING:
            blocks.append(([line], PARAGRAPH, 1))
        elif _is_wrapped(previous, line, width):
            is_one_word = re.fullmatch(r"\w-", previous[-2:]) or (UNSPACED.match(previous[-1]) and UNSPACED.match(line))
            blocks[-1][0].append(line if is_one_word else f" {line}")
        else:
            blocks.append(([line], PARAGRAPH if width > MAX_WRAP_WIDTH else ITEM, 1))
    return [Block("".join(parts), kind, level) for parts, kind, level in blocks]


def _is_wrapped(line: str, following: str, width: int) -> bool:
    """A line was ended on purpose if the next word would easily have fitted on it."""
    if following[0].islower() or line.endswith(","):
        return True
    word = 1 if UNSPACED.match(following) else len(following.split()[0])
    return width <= MAX_WRAP_WIDTH and len(line) + word >= 0.7 * width
