"""PDF files with a text layer: their prose, tables and footnotes, each kept apart."""

import io
import itertools
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from typing import Any

from ...errors import import_extra
from ...text.words import STOP_WORDS
from ..files import File, parsing, read_bytes
from ..records import Origin
from ..schema import Example
from .blocks import BULLET, HEADING, LOWEST_HEADING, PARAGRAPH, Block, is_closed, line_blocks, row_block
from .text import document_examples

MARGIN = 0.1  # of a page's height: where running heads and page numbers stand
HEADING_SIZE, SMALL_SIZE = 1.15, 0.93  # times that of the body text
CELL_WORDS = 6  # side by side, longer lines are columns of prose
LEADER = re.compile(r"(?<![. ·])[ ]?(?:[.·…] ?){4,}+")
PAGE_NUMBER = re.compile(r"(?i)(?:page )?(?:0|[ivx]+)(?: ?(?:of|/) ?0)?|- ?0 ?-")
CAPTION = re.compile(r"(?:Table|Figure|Fig\.) \d+[.:]")


@dataclass(eq=False)
class Line:
    text: str
    size: float
    left: float
    right: float
    height: float  # of its foot, as a share of the page's
    box: int  # pdfminer's paragraph


def read_pdf(path: File, origin: Origin) -> Iterator[Example]:
    pages = _pages(path, origin)
    origin.notes["PDF pages with no text (scanned?), skipped"] += sum(not lines for lines in pages)
    sizes = Counter[float]()
    for line in chain(*pages):
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    pages = _without_running_heads(pages, body, origin)
    origin.notes["contents pages, left out"] += sum(map(_is_contents, pages))
    hyphenated = set(re.findall(r"(?=\b(\w+-\w+))", " ".join(line.text for line in chain(*pages)).lower()))
    levels = sorted((size for size in sizes if size > HEADING_SIZE * body), reverse=True)
    blocks: list[Block] = []
    prose = None  # the place of the latest paragraph, which may go on in the next column or page
    for lines in (lines for lines in pages if not _is_contents(lines)):
        notes, rows = _footnotes(lines, body), _table_rows(lines)
        marks = {mark[1] for line in notes if (mark := re.match(r"\^?(\d+|[*†‡])", line.text))}
        placed = ((line, line.box, line in rows) for line in lines if line not in notes)
        for (_, is_cell), group in groupby(placed, lambda entry: entry[1:]):
            own = [line for line, _, _ in group]
            if is_cell:
                blocks += [row for line in own for row in rows[line]]
                continue
            text, size = _text(own, hyphenated, marks), statistics.median_low(line.size for line in own)
            if size in levels and len(text) < 200:
                level, prose = min(1 + levels.index(size), LOWEST_HEADING), None
                is_second_line = blocks and blocks[-1][1:] == (HEADING, level)
                blocks.append(Block(f"{blocks.pop().text} {text}" if is_second_line else text, HEADING, level))
                continue
            found = line_blocks(text.splitlines())
            if found and prose is not None and not is_closed(blocks[prose].text) and _goes_on(blocks[prose].text, text):
                blocks[prose] = blocks[prose]._replace(text=f"{blocks[prose].text} {found.pop(0).text}")
            blocks += found
            if found and not CAPTION.match(text) and size > SMALL_SIZE * body:
                prose = len(blocks) - 1
        for note in re.split(r"\n(?=\^?(?:\d+|[*†‡]))", _text(list(notes), hyphenated, set())):
            blocks.append(Block(re.sub(r"^\^?(?:\d{1,3}|[*†‡])[.)]? ?", "", note), PARAGRAPH))
    return document_examples(blocks, origin)


def _goes_on(paragraph: str, text: str) -> bool:
    last = paragraph[-30:].split()[-1]
    return text[0].islower() or (last in STOP_WORDS and not (CAPTION.match(text) or BULLET.match(text)))


def _text(lines: Sequence[Line], hyphenated: set[str], footnote_marks: set[str]) -> str:
    def repaired(broken: re.Match[str]) -> str:  # the hyphen stays if the word has it elsewhere too
        return f"{broken[1]}{'-' * (f'{broken[1]}-{broken[2]}'.lower() in hyphenated)}{broken[2]}"

    text = LEADER.sub(": ", "\n".join(line.text for line in lines))
    text = re.sub(r"\^(\d+|[*†‡])", lambda raised: "" if raised[1] in footnote_marks else raised[0], text)
    return re.sub(r"\b([^\W\d]+)-\n([^\W\dA-Z]+)", repaired, text)


def _without_running_heads(pages: list[list[Line]], body: float, origin: Origin) -> list[list[Line]]:
    """A line in the margin that another page has too, but for its numbers. A chapter's may stand on only two."""

    def key(line: Line) -> str:
        is_outside = not MARGIN < line.height + 0.01 < 1 - MARGIN + 0.01 and line.size <= HEADING_SIZE * body
        return re.sub(r"\d+", "0", line.text) if is_outside else ""

    repeats = Counter(text for lines in pages for text in set(map(key, lines)))
    heads = {text for text, count in repeats.items() if text and (count > 1 or PAGE_NUMBER.fullmatch(text))}
    kept = [[line for line in lines if key(line) not in heads] for lines in pages]
    origin.notes["running heads and page numbers, left out"] += sum(map(len, pages)) - sum(map(len, kept))
    return kept


def _is_contents(lines: Sequence[Line]) -> bool:
    """Most lines end in page numbers that rise, after dots or under such a heading. A price list's do not rise."""
    entries = [(line, int(end[0])) for line in lines if (end := re.search(r"(?<![\d,])(?<!\d\.)\d{1,4}$", line.text))]
    entries.sort(key=lambda entry: -entry[0].height)
    numbers = [number for _, number in entries]
    rises = sum(one <= other for one, other in pairwise(numbers)) >= 0.9 * (len(numbers) - 1)
    is_named = any(re.fullmatch(r"(table of )?contents|inhalt\w*|sommaire|índice", line.text.lower()) for line in lines)
    has_dots = sum(bool(LEADER.search(line.text)) for line in lines) >= (3 if is_named else 8)
    return len(entries) >= max(3, len(lines) / 3) and rises and (is_named or has_dots)


def _footnotes(lines: Sequence[Line], body: float) -> dict[Line, None]:
    """The small lines under all others of the page, from the first that starts with a mark."""
    lowest = min((line.height for line in lines if line.size > SMALL_SIZE * body), default=0)
    small = sorted((line for line in lines if line.height < lowest), key=lambda line: -line.height)
    return dict.fromkeys(itertools.dropwhile(lambda line: not re.match(r"\^?[\d*†‡]", line.text), small))


def _table_rows(lines: Sequence[Line]) -> dict[Line, list[Block]]:
    """The lines that are cells. The first of each table has its rows."""
    levels: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.height):
        if not levels or levels[-1][0].height - line.height > 0.004:
            levels.append([])
        levels[-1].append(line)
    tables: list[list[list[list[Line]]]] = [[]]  # of rows, of cells, of lines
    for above, level in pairwise([[], *(sorted(level, key=lambda line: line.left) for level in levels)]):
        table, words = tables[-1], [len(line.text.split()) for line in level]
        gap = above[0].height - level[0].height if above else 1
        places = [_column(table[0], line) for line in level] if table and gap < 0.06 else [None]
        fits = None not in places and len(set(places)) == len(places)
        if fits and 0 not in places and gap < 0.02:  # wrapped cells
            for place, line in zip(places, level, strict=True):
                table[-1][place or 0].append(line)
        elif fits and len(level) > 1 and min(words) <= CELL_WORDS:
            table.append(
                [
                    [line for line, at in zip(level, places, strict=True) if at == place]
                    for place in range(len(table[0]))
                ]
            )
        else:
            is_header = len(level) > 1 and max(words) <= CELL_WORDS and not BULLET.match(f"{level[0].text} ")
            tables.append([[[line] for line in level]] if is_header else [])
    rows: dict[Line, list[Block]] = {}
    for table in (table for table in tables if len(table) > 1):
        header, *texts = ([" ".join(line.text for line in cell) for cell in row] for row in table)
        rows |= {line: [] for row in table for cell in row for line in cell}
        rows[table[0][0][0]] = [row_block(header, cells) for cells in texts]
    return rows


def _column(header: Sequence[Sequence[Line]], line: Line) -> int | None:
    """The one column whose heading the line lies under."""
    under = [place for place, cell in enumerate(header) if cell[0].left < line.right and line.left < cell[0].right]
    nearest = min(range(len(header)), key=lambda place: abs(header[place][0].left - line.left))
    return under[0] if len(under) == 1 else None if under else nearest


def _pages(path: File, origin: Origin) -> list[list[Line]]:
    """Each page's lines, in reading order."""
    extract = import_extra("pdfminer.high_level", "documents", f"reading {path}").extract_pages
    from pdfminer.layout import LAParams, LTChar, LTFigure, LTTextBox

    def lines(container: Any, height: float) -> Iterator[Line]:
        for item in container:
            if isinstance(item, LTFigure):
                yield from lines(item, height)
            for line in item if isinstance(item, LTTextBox) else ():
                letters = [letter for letter in line if isinstance(letter, LTChar)]
                unmapped = sum(letter.get_text().startswith("(cid:") for letter in letters)
                origin.notes["glyphs whose font names no characters, left out"] += unmapped
                size, foot = (statistics.median(getattr(letter, name) for letter in letters) for name in ("size", "y0"))
                if unmapped <= len(letters) / 3 and (text := _line_text(line, size, foot)):
                    yield Line(text, round(size, 1), line.x0, line.x1, foot / height, id(item))

    file = io.BytesIO(read_bytes(path))
    with parsing(path):
        return [list(lines(page, page.height)) for page in extract(file, laparams=LAParams(all_texts=True))]


def _line_text(line: Any, size: float, foot: float) -> str:
    """With ^ before raised digits, which are a power or a footnote's mark."""

    def is_raised(letter: Any) -> bool:
        return getattr(letter, "size", size) < 0.85 * size and letter.y0 > foot + 0.2 * size

    runs = ((raised, "".join(letter.get_text() for letter in run)) for raised, run in groupby(line, is_raised))
    text = "".join("^" * (raised and not run[0].isalpha()) + run for raised, run in runs)
    text = re.sub("[\ufb00-\ufb06]", lambda joined: unicodedata.normalize("NFKC", joined[0]), text)
    return re.sub(r"\(cid:\d+\)", "", text).strip()
