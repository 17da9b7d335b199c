"""From a document's blocks to passages that a person would call an answer."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ...text.sentences import Span, pieces, split_sentences
from ...text.words import UNSPACED
from ..schema import join_candidates
from .blocks import BULLET, CODE_BLOCK, HEADING, ITEM, PARAGRAPH, ROW, Block, is_closed, plain_blocks

MAX_PASSAGE_CHARACTERS = 3000
TABLE_CHARACTERS = 1000  # rows stand alone, so a long table is cut finer than a list of steps
SHORT_CHARACTERS, JOINED_CHARACTERS = 200, 1500  # under a heading, a short paragraph joins its neighbour up to this
INTRODUCTION_CHARACTERS = 300  # up to this, a list's or table's introduction heads each of its parts
COMMAND_CHARACTERS = 600  # up to this, code and the sentence before it are one candidate
SENTENCE_WINDOW = 10_000
PATH_SEPARATOR = " > "
LEADS_ON = re.compile(r"[:：]$|\b(?:following|below)\b", re.IGNORECASE)


class Passage(NamedTuple):
    text: str
    sentences: list[Span]
    heading: str = ""


def split_passages(text: str) -> Iterator[Passage]:
    return gather(plain_blocks(text), "", Counter())


def gather(blocks: Iterable[Block], title: str, notes: Counter[str]) -> Iterator[Passage]:
    """A passage lies within one section, and has the path of its headings as its title."""
    for path, section in _sections(blocks, notes):
        heading = PATH_SEPARATOR.join(path if not title or (path and path[0] in title) else [title, *path])
        for unit in _units(section, has_heading=bool(path)):
            for part in _parts(unit):
                yield from cut(_passage(part, heading))


def _sections(blocks: Iterable[Block], notes: Counter[str]) -> list[tuple[list[str], list[Block]]]:
    path: list[Block] = []
    sections: list[tuple[list[str], list[Block]]] = [([], [])]
    for block in blocks:
        text = (
            textwrap.dedent(block.text).strip("\n").rstrip()
            if block.kind == CODE_BLOCK
            else " ".join(block.text.split())
        )
        if block.kind == HEADING:
            is_empty = bool(path) and not sections[-1][1] and path[-1].level >= block.level
            notes["headings with no text under them, left out"] += is_empty and bool(text)
            path = [*(above for above in path if above.level < block.level), *[block._replace(text=text)] * bool(text)]
            sections.append(([above.text for above in path], []))
        elif block.kind == CODE_BLOCK:
            sections[-1][1].extend(Block(part, CODE_BLOCK) for part in _whole_lines(text) if part.strip())
        elif text:
            sections[-1][1].append(block._replace(text=text))
    for (above, lead), (below, body) in pairwise(sections):  # a line that only leads to the subsections opens the first
        if above and len(below) > len(above) and body and _is_lead(lead):
            body[:0], lead[:] = lead[:], []
    # Where there is nothing else, headings are text.
    return [entry for entry in sections if entry[1]] or [([], [Block(own[-1], ITEM) for own, _ in sections if own])]


def _is_lead(section: list[Block]) -> bool:
    text = section[0].text if len(section) == 1 and section[0].kind == PARAGRAPH else ""
    return len(text) < SHORT_CHARACTERS and bool(LEADS_ON.search(text))


def _whole_lines(code: str) -> Iterator[str]:
    """Long code in parts that fit a passage beside their introduction."""
    room = MAX_PASSAGE_CHARACTERS - INTRODUCTION_CHARACTERS - 1
    return (match[0].rstrip() for match in re.finditer(rf".{{1,{room}}}(?:\n|\Z)|.{{1,{room}}}", code, re.DOTALL))


def _units(section: list[Block], has_heading: bool) -> list[list[Block]]:
    """Each paragraph with the list, table or code that follows it. Fragments join a neighbour."""
    units: list[list[Block]] = []
    for previous, block in zip([None, *section], section, strict=False):
        leads_on = (
            previous and previous.kind == PARAGRAPH and (previous.text.endswith((":", "：")) or _is_label(previous))
        )
        if previous and (leads_on or block.kind != PARAGRAPH):
            units[-1].append(block)
        else:
            units.append([block])
    joined: list[list[Block]] = []
    last = 0  # the size of the latest
    for unit in units:
        size = _size(unit)
        is_short = (has_heading and min(size, last) < SHORT_CHARACTERS) or (len(unit) == 1 and _is_label(unit[0]))
        opens_topic = len(unit) > 1 and _is_label(unit[0]) and last >= SHORT_CHARACTERS // 2
        if (
            joined
            and is_short
            and not opens_topic
            and last + size
            <= (MAX_PASSAGE_CHARACTERS if min(size, last) < SHORT_CHARACTERS // 2 else JOINED_CHARACTERS)
        ):
            joined[-1] += unit
            last += size
        else:
            joined.append(unit)
            last = size
    return joined


def _is_label(block: Block) -> bool:
    """A few words that are no sentence, such as a caption."""
    return len(block.text) <= 80 and not is_closed(block.text) and not UNSPACED.search(block.text[20:])


def _parts(unit: list[Block]) -> Iterator[list[Block]]:
    """A long unit in parts of like size, cut between steps or rows. Each starts with its list's introduction."""
    in_rows = _size([block for block in unit if block.kind == ROW])
    limit, total = TABLE_CHARACTERS if in_rows > 1.5 * TABLE_CHARACTERS else MAX_PASSAGE_CHARACTERS, _size(unit)
    if total <= limit + 1:
        yield unit
        return
    even = total / math.ceil(total / (limit - INTRODUCTION_CHARACTERS // 2))
    part: list[Block] = []
    size, introduction = 0, ""
    for atom in _atoms(unit, MAX_PASSAGE_CHARACTERS - INTRODUCTION_CHARACTERS):
        length, first = _size(atom), atom[0]
        if size > SHORT_CHARACTERS and (size + length / 2 > even or size + length > limit):
            yield part
            part = [Block(introduction)] if introduction and first.kind != PARAGRAPH else []
            size = 0
        part += atom
        size += length
        if paragraphs := [block.text for block in atom if block.kind == PARAGRAPH]:
            last = split_sentences(paragraphs[-1], SENTENCE_WINDOW)[-1].of(paragraphs[-1])
            introduction = last if len(last) < INTRODUCTION_CHARACTERS else ""
    yield part


def _atoms(unit: list[Block], room: int) -> list[list[Block]]:
    """Runs of blocks that stay together where they fit: a step with all under it; a sentence with what it opens."""
    atoms: list[list[Block]] = []
    for previous, block in zip([None, *unit], unit, strict=False):
        belongs = block.kind == CODE_BLOCK or block.level > 1 or (previous and previous.kind == PARAGRAPH != block.kind)
        belongs = belongs or (
            previous
            and previous.kind != ROW
            and (previous.text.endswith(":") or (previous.kind == PARAGRAPH and _is_label(previous)))
        )
        if atoms and belongs and _size(atoms[-1]) + len(block.text) < room:
            atoms[-1].append(block)
        elif atoms and block.kind == CODE_BLOCK and len(atoms[-1]) > 1 and atoms[-1][-1].kind != CODE_BLOCK:
            atoms.append([atoms[-1].pop(), block])
        else:
            atoms.append([block])
    return atoms


def _passage(blocks: list[Block], heading: str) -> Passage:
    text, places = join_candidates((block.text for block in blocks), "\n")
    sentences: list[Span] = []
    for previous, block, place in zip([None, *blocks], blocks, places, strict=False):
        if (
            block.kind == CODE_BLOCK
            and previous
            and previous.kind in (PARAGRAPH, ITEM)
            and place.end - sentences[-1].start <= COMMAND_CHARACTERS
        ):
            sentences[-1] = Span(sentences[-1].start, place.end)
        elif block.kind in (CODE_BLOCK, ROW):
            sentences += pieces(text, place, MAX_PASSAGE_CHARACTERS)
        else:
            marker = BULLET.match(block.text)  # a step's number is no sentence of its own
            start = place.start + (marker.end() if marker else 0)
            found = [
                Span(start + first, start + end)
                for first, end in split_sentences(text[start : place.end], SENTENCE_WINDOW)
            ]
            found[0] = Span(place.start, found[0].end)
            sentences += [part for span in found for part in pieces(text, span, MAX_PASSAGE_CHARACTERS)]
    return Passage(text, sentences, heading)


def _size(blocks: Iterable[Block]) -> int:
    return sum(len(block.text) + 1 for block in blocks)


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
