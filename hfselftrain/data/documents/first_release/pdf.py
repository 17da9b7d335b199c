"""PDF files with a text layer."""

import io
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ....errors import UsageError, import_extra
from ...files import File, read_bytes
from ...records import Origin
from ...schema import Example
from ..blocks import CLOSED, HEADING, Block, line_blocks
from ..text import document_examples

MARGIN = 0.1  # of a page's height: where running heads and page numbers stand
HEADING_SIZE = 1.15  # times that of the body text


def read_old_pdf(path: File, origin: Origin) -> Iterator[Example]:
    pages = _pages(path)
    origin.notes["PDF pages with no text (scanned?), skipped"] += sum(not boxes for boxes in pages)
    repeats = Counter(key for boxes in pages for key in {_margin_key(box) for box in boxes})
    boxes = [box for page in pages for box in page]
    body = [
        box for box in boxes if not (key := _margin_key(box)) or (key != "0" and repeats[key] < max(2, len(pages) / 3))
    ]
    origin.notes["running heads and page numbers, left out"] += len(boxes) - len(body)
    sizes = Counter[float]()
    for box in body:
        sizes[box["size"]] += len(box["text"])
    whole, blocks = "\n".join(box["text"] for box in body).lower(), list[Block]()

    def repaired(broken: re.Match[str]) -> str:  # the hyphen stays if the word has it elsewhere too
        return f"{broken[1]}{'-' * (f'{broken[1]}-{broken[2]}'.lower() in whole)}{broken[2]}"

    for box in body:
        text = re.sub(r"\b([^\W\d]+)-\n([^\W\dA-Z]+)", repaired, box["text"])
        if box["size"] > HEADING_SIZE * sizes.most_common(1)[0][0] and len(text) < 200:
            blocks.append(Block(text, HEADING))
            continue
        first, *others = line_blocks(text.splitlines()) or [Block("")]
        if blocks and blocks[-1].kind != HEADING and not CLOSED.search(blocks[-1].text) and text[0].islower():
            last = blocks.pop()  # a paragraph that goes on in the next column or page
            first = Block(f"{last.text} {first.text}", last.kind)
        blocks += [first, *others]
    return document_examples(blocks, origin)


def _margin_key(box: dict[str, Any]) -> str:
    return re.sub(r"\d+", "0", box["text"]) if box["in_margin"] else ""


def _pages(path: File) -> list[list[dict[str, Any]]]:
    """Each page's boxes of text, in reading order."""
    extract = import_extra("pdfminer.high_level", "documents", f"reading {path}").extract_pages
    from pdfminer.layout import LAParams, LTChar, LTFigure, LTTextBox

    def boxes(container: Any, height: float) -> Iterator[dict[str, Any]]:
        for item in container:
            if isinstance(item, LTFigure):
                yield from boxes(item, height)
            elif isinstance(item, LTTextBox) and (text := item.get_text().strip()):
                size = statistics.median(letter.size for line in item for letter in line if isinstance(letter, LTChar))
                yield {
                    "text": re.sub("[\ufb00-\ufb06]", lambda joined: unicodedata.normalize("NFKC", joined[0]), text),
                    "size": round(size, 1),
                    "in_margin": item.y1 < MARGIN * height or item.y0 > (1 - MARGIN) * height,
                }

    file = io.BytesIO(read_bytes(path))
    try:
        return [list(boxes(page, page.height)) for page in extract(file, laparams=LAParams(all_texts=True))]
    except Exception as error:  # a damaged file makes pdfminer raise errors of any kind
        raise UsageError(f"{path} cannot be read; it is damaged or needs a password ({error!r:.100})") from error
