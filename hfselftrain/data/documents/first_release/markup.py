"""HTML and Markdown pages: their content, without navigation, scripts and template tags."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, NavigableString, Tag
from markdown_it import MarkdownIt

from ...files import File, read_text
from ...records import Origin
from ...schema import Example, normalise
from ..blocks import HEADING, ITEM, PARAGRAPH, Block
from ..text import document_examples

NOT_CONTENT = (
    "title, script, style, template, noscript, svg, nav, footer, button, select, [hidden], "
    "[role=navigation], [role=search], [role=contentinfo], [role=banner], a.headerlink"
)
KINDS = {
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6"], HEADING),
    **dict.fromkeys(["li", "tr", "dd", "pre", "figcaption"], ITEM),
    **dict.fromkeys(["p", "div", "dt", "section", "article", "aside", "header", "blockquote", "caption"], PARAGRAPH),
    **dict.fromkeys(["details", "summary", "address", "table", "ul", "ol", "dl", "hr"], PARAGRAPH),
}
# A list or table with this many links, which make up this share of its letters, is a table of contents or an index.
NAVIGATION_LINKS, NAVIGATION_SHARE = 5, 0.8
FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?=[\w#-].*[:=])((?:.*\n)*?)\1[ \t]*(?:\n|\Z)")
# Liquid and Jinja statements, and Hugo's shortcodes. "{{ name }}" stands for a word, so it stays.
TEMPLATE_TAG = re.compile(r"\{\{[<%][^{}]*[>%]\}\}|\{%[^{}]*%\}")
CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


def read_old_html(path: File, origin: Origin) -> Iterator[Example]:
    page = BeautifulSoup(read_text(path), "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    return document_examples(_blocks(page, origin), origin, title)


def read_old_markdown(path: File, origin: Origin) -> Iterator[Example]:
    text, title = read_text(path), ""
    if front := FRONT_MATTER.match(text):
        named = re.search(r"""^title\s*[:=]\s*(["']?)(.*?)\1\s*$""", front[2], re.MULTILINE)
        text, title = text[front.end() :], named[2] if named else ""
    text = "".join(part if place % 2 else TEMPLATE_TAG.sub("", part) for place, part in enumerate(CODE.split(text)))
    page = BeautifulSoup(MarkdownIt("commonmark").enable("table").render(text), "html.parser")
    return document_examples(_blocks(page, origin), origin, title)


def _is_navigation(tag: Tag) -> bool:
    if tag.name not in ("ul", "ol", "table") or len(links := tag.find_all("a", href=True)) < NAVIGATION_LINKS:
        return False
    linked = sum(len(normalise(link.get_text())) for link in links)
    return linked >= NAVIGATION_SHARE * len(normalise(tag.get_text()))


def _blocks(page: BeautifulSoup, origin: Origin) -> list[Block]:
    for tag in page.select(NOT_CONTENT):
        tag.extract()
    blocks, words = list[Block](), list[str]()

    def close(kind: str) -> None:
        blocks.append(Block("".join(words).strip().removesuffix("|"), kind))
        words.clear()

    # A stack, as a page that never closes its tags nests deeper than recursion allows. None ends a block.
    waiting: list[tuple[object, str]] = [(page.select_one("main, [role=main]") or page, PARAGRAPH)]
    while waiting:
        node, kind = waiting.pop()
        if node is None:
            close(kind)
        elif type(node) is NavigableString:  # its subclasses are comments and declarations
            words.append(str(node))
        elif isinstance(node, Tag) and kind != ITEM and _is_navigation(node):
            close(kind)
            origin.notes["lists of links, left out as navigation"] += 1
        elif isinstance(node, Tag):
            if node.name in KINDS:
                close(kind)
                kind = ITEM if kind == ITEM and KINDS[node.name] == PARAGRAPH else KINDS[node.name]
                waiting.append((None, kind))
            elif node.name in ("td", "th", "br"):
                waiting.append((NavigableString(" " if node.name == "br" else " | "), kind))
            waiting += [(child, kind) for child in reversed(node.contents)]
    close(PARAGRAPH)
    return [block for block in blocks if block.text.strip("| ")]
