"""Word documents and PowerPoint decks."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from ...errors import import_extra
from ..files import File, parsing, read_package
from ..records import Origin
from ..schema import Example
from .blocks import HEADING, ITEM, Block, row_block
from .html import html_examples
from .text import document_examples

# Beyond mammoth's own, which has the headings and lists.
WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc'] => !
p[style-name^='TOC'] => !
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""


def read_docx(path: File, origin: Origin) -> Iterator[Example]:
    mammoth, file = import_extra("mammoth", "documents", f"reading {path}"), read_package(path)
    with parsing(path):
        page = mammoth.convert_to_html(file, style_map=WORD_STYLES, convert_image=lambda image: []).value
    return html_examples(page.replace(">↑</a>", "></a>"), origin, first_row_is_header=True)


def read_pptx(path: File, origin: Origin) -> Iterator[Example]:
    """A slide is a section, with its speaker's notes."""
    pptx, file, blocks = import_extra("pptx", "documents", f"reading {path}"), read_package(path), []
    with parsing(path):
        for slide in pptx.Presentation(file).slides:
            title = slide.shapes.title
            blocks.append(Block(title.text if title is not None else "", HEADING))
            blocks += _shape_blocks(shape for shape in slide.shapes if shape != title)
            if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
                blocks += [Block(paragraph.text) for paragraph in notes.paragraphs]
    return document_examples(blocks, origin)


def _shape_blocks(shapes: Iterable[Any]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type.name in ("FOOTER", "SLIDE_NUMBER", "DATE"):
            continue
        if hasattr(shape, "shapes"):  # a group
            yield from _shape_blocks(shape.shapes)
        elif getattr(shape, "has_table", False):
            header, *rows = ([" ".join(cell.text.split()) for cell in row.cells] for row in shape.table.rows)
            is_headed = rows and shape.table.first_row
            yield from (
                row_block(header if is_headed else [], cells) for cells in (rows if is_headed else [header, *rows])
            )
        elif shape.has_text_frame:
            steps = itertools.count(1)
            for paragraph in shape.text_frame.paragraphs:
                is_step = paragraph.text.strip() and paragraph._p.xpath("a:pPr/a:buAutoNum")
                yield Block((f"{next(steps)}. " if is_step else "") + paragraph.text, ITEM, 1 + paragraph.level)
