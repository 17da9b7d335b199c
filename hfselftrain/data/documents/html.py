"""HTML pages, without navigation and scripts. The other marked-up formats come here as HTML too."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from ..files import File, read_text
from ..records import Origin
from ..schema import Example, normalise
from .blocks import CODE_BLOCK, HEADING, ITEM, PARAGRAPH, ROW, Block, is_closed, row_block
from .text import document_examples

NOT_CONTENT = (
    "title, script, style, template, noscript, svg, nav, footer, select, textarea, iframe, del, s, strike, "
    "[role=navigation], [role=search], [role=contentinfo], [role=banner], a.headerlink, a.hash-link, sup:has(a), "
    "a[role=doc-noteref], a[role=doc-backlink], .system-message > p, .linenos"
)
HEADINGS = {f"h{level}": level for level in range(1, 7)}
CONTAINERS = {
    *("p", "div", "section", "article", "aside", "header", "blockquote", "caption", "figure", "figcaption", "details"),
    *("address", "table", "tr", "td", "th", "dl", "dt", "dd", "hr", "ul", "ol", "li", "main", "form", "fieldset"),
}
TOGGLE_LEVEL = 7  # of a <summary> or an accordion's button, which heads what it opens
# A list or table with this many links, which make up this share of its letters, is a table of contents or an index.
NAVIGATION_LINKS, NAVIGATION_SHARE = 5, 0.8
INTRODUCES = re.compile(r"\b(?:following|below|here (?:is|are))\b[^.]*\.$", re.IGNORECASE)
MAX_SPAN = 100  # of a cell, in rows or columns


def read_html(path: File, origin: Origin) -> Iterator[Example]:
    return html_examples(read_text(path), origin)


def html_examples(html: str, origin: Origin, title: str = "", first_row_is_header: bool = False) -> Iterator[Example]:
    page = LexborHTMLParser(html)
    named = page.css_first("head > title")
    title = title or (" ".join(named.text().split()) if named else "")
    controls = [node.attributes for node in page.css("[aria-controls]")]
    walker = _Walker(
        origin, {id for own in controls for id in (own["aria-controls"] or "").split()}, first_row_is_header
    )
    walker.left_out = {node.mem_id for node in page.css(NOT_CONTENT)}
    return document_examples(walker.walk(page.css_first("main, [role=main]") or page.body), origin, title)


@dataclass
class _Walker:
    origin: Origin
    panels: set[str]  # the ids of hidden parts that a button opens
    first_row_is_header: bool
    left_out: set[int] = field(default_factory=set)

    def walk(self, root: Any) -> list[Block]:
        self.blocks, self.words = list[Block](), list[str]()
        self.kind, self.level, self.marker, self.depth = PARAGRAPH, 1, "", 0
        self.numbers: list[int | None] = []  # of each open list's next item; None for bullets
        # A stack, as a page that never closes its tags nests deeper than recursion allows.
        waiting = [self._children(root)] if root else []
        while waiting:
            if (node := next(waiting[-1], None)) is None:
                waiting.pop()
            elif node.is_text_node:
                self.words.append(node.text_content)
            elif node.is_element_node and self._is_content(node):
                waiting.append(self._visit(node))
        self._close()
        return self.blocks

    def _is_content(self, node: Any) -> bool:
        own = node.attributes
        is_panel = (
            own.get("id") in self.panels
            or own.get("hidden") == "until-found"
            or own.get("role") in ("tabpanel", "region")
        )
        if (
            node.tag == "button"
            and self.kind != HEADING
            and node.parent.tag not in ("p", "li", "dt")
            and not _is_toggle(node)
        ):
            return False
        return node.mem_id not in self.left_out and ("hidden" not in own or is_panel)

    def _children(self, node: Any) -> Iterator[Any]:
        return node.iter(include_text=True)

    def _visit(self, node: Any) -> Iterator[Any]:
        """Yields the children to walk; what follows runs when they are done."""
        tag = node.tag
        if tag == "br":
            is_label = node.prev and node.prev.tag in ("strong", "b", "code") and not node.prev.prev
            self.words.append(": " if is_label and not is_closed("".join(self.words).strip()) else " ")
        elif tag == "pre":
            self._close()
            for line_break in node.css("br"):
                line_break.replace_with("\n")
            self.blocks.append(Block(self.marker + node.text(), CODE_BLOCK))
            self.marker = ""
        elif tag in ("ul", "ol", "table") and not self.depth and self._is_navigation(node):
            self.origin.notes["lists of links, left out as navigation"] += 1
        elif tag == "table" and (rows := self._table(node)):
            self._close()
            self.blocks += [*(Block(self._text(caption)) for caption in node.css("caption")), *rows]
        elif self.kind != HEADING and (tag in HEADINGS or tag == "summary" or (tag == "button" and _is_toggle(node))):
            yield from self._within(node, HEADING, HEADINGS.get(tag, TOGGLE_LEVEL))
        elif tag in CONTAINERS and self.kind != HEADING:
            yield from self._container(node)
        else:
            if (
                tag in ("sup", "sub") and node.text().strip()[:1] in tuple("0123456789-−+") and self.words
            ):  # 10³ is not 103
                self.words.append("^" if tag == "sup" else "_" * self.words[-1][-1:].isdigit())
            yield from self._children(node)

    def _container(self, node: Any) -> Iterator[Any]:
        tag, number = node.tag, node.attributes.get("value" if node.tag == "li" else "start") or ""
        if tag in ("ul", "ol"):
            self._close()
            self.numbers.append(None if tag == "ul" else int(number) if number.isdecimal() and len(number) < 9 else 1)
            yield from self._children(node)
            self._close()
            self.numbers.pop()
        elif tag in ("li", "dd"):
            self._close()
            if tag == "li" and self.numbers and self.numbers[-1] is not None:
                step = int(number) if number.isdecimal() and len(number) < 9 else self.numbers[-1]
                self.marker, self.numbers[-1] = f"{step}. ", step + 1
            self.depth += 1
            yield from self._within(node, ITEM, self.depth)
            self.depth, self.marker = self.depth - 1, ""
        else:
            self._close()
            yield from self._children(node)
            self._close()
            if tag == "details":
                self.blocks.append(Block("", HEADING, TOGGLE_LEVEL))

    def _within(self, node: Any, kind: str, level: int) -> Iterator[Any]:
        self._close()
        around, self.kind, self.level = (self.kind, self.level), kind, level
        yield from self._children(node)
        self._close()
        self.kind, self.level = around

    def _close(self) -> None:
        text = "".join(self.words).strip()
        self.words.clear()
        if text:
            self.blocks.append(Block(self.marker + text, self.kind, self.level))
            self.marker, self.level = "", self.depth + 1 if self.kind == ITEM else self.level

    def _is_navigation(self, node: Any) -> bool:
        """Links that a sentence introduces are its answer. A label above others, such as "Topics", goes with them."""
        links = node.css("a[href]")
        linked = sum(len(normalise(link.text())) for link in links)
        if not links or linked < NAVIGATION_SHARE * len(normalise(node.text())):
            return False
        self._close()
        before = self.blocks[-1].text if self.blocks and self.blocks[-1].kind == PARAGRAPH else ""
        is_label = 0 < len(before.split()) <= 3 and not before.endswith(".")
        is_introduced = before.endswith(":") or INTRODUCES.search(before[-200:])
        if not is_label and (is_introduced or len(links) < NAVIGATION_LINKS):
            return False
        del self.blocks[len(self.blocks) - is_label :]
        return True

    def _table(self, table: Any) -> list[Block]:
        """Empty for a table that only lays out a page."""
        if table.attributes.get("role") == "presentation" or table.css_first("td table, td h1, td h2, td h3, td pre"):
            return []
        header: list[str] = []
        rows, grid = [], defaultdict[int, dict[int, str]](dict)
        for number, line in enumerate(table.css("tr")):
            cells, place = [cell for cell in line.iter() if cell.tag in ("td", "th")], 0
            for cell in cells:
                while place in grid[number]:
                    place += 1
                text, (height, width) = self._text(cell), (_span(cell, name) for name in ("rowspan", "colspan"))
                for below in range(number, number + height):
                    grid[below].update(dict.fromkeys(range(place, place + width), text))
            texts = [grid[number].get(place, "") for place in range(max(grid[number], default=-1) + 1)]
            is_marked = line.parent.tag == "thead" or all(cell.tag == "th" for cell in cells)
            if len(set(texts)) == 1 < len(texts) and texts[0] and len(cells) == 1:  # it spans the table
                rows.append(Block(texts[0], ROW))
            elif (is_marked and not any(row.kind == ROW and header for row in rows)) or (
                self.first_row_is_header and not header
            ):
                header = [" ".join(dict.fromkeys(filter(None, names))) for names in zip_longest(header, texts)]
            else:
                rows.append(row_block(header, texts))
        return rows if any(len(cells) > 1 for cells in grid.values()) else []

    def _text(self, node: Any) -> str:
        blocks = replace(self).walk(node)
        parts = [block.text + ";" * (block.kind == ITEM and not is_closed(block.text)) for block in blocks[:-1]]
        return " ".join(" ".join([*parts, *(block.text for block in blocks[-1:])]).split())


def _is_toggle(button: Any) -> bool:
    opens = any(
        name in button.attributes for name in ("aria-controls", "aria-expanded", "data-toggle", "data-bs-toggle")
    )
    text = button.text().strip()
    return text.endswith(("?", "？")) or (opens and len(text.split()) > 1 and button.attributes.get("role") != "tab")


def _span(cell: Any, name: str) -> int:
    value = (cell.attributes.get(name) or "")[:4]
    return min(MAX_SPAN, max(1, int(value))) if value.isdecimal() else 1
