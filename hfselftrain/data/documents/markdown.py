"""Markdown pages and notebooks."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import html_block

from ...errors import UsageError, import_extra
from ..files import File, file_suffix, parsing, read_text
from ..limits import MAX_NESTING
from ..records import Origin
from ..schema import Example
from .dialects import to_commonmark
from .html import html_examples

FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?=[\w#-].*[:=])((?:.*\n)*?)\1[ \t]*(?:\n|\Z)")
TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)([^>]*)>?")
NEEDS_NO_END = ("br", "hr", "img", "wbr", "input", "source", "li", "p", "tr", "td", "th")
RAW_TEXT = ("script", "style", "textarea", "title", "iframe", "select", "template", "noscript", "xmp", "plaintext")


def read_markdown(path: File, origin: Origin) -> Iterator[Example]:
    text, variables = read_text(path), {}
    if front := FRONT_MATTER.match(text):
        entries = re.findall(r"^(\w+) *[:=](.*)", front[2], re.MULTILINE)
        text, variables = text[front.end() :], {key: value.strip().strip("\"'") for key, value in entries}
    is_mdx = file_suffix(path.name) == ".mdx" or bool(re.search(r"^ *</[A-Z][a-z]\w*>$", text, re.MULTILINE))
    return html_examples(_render(to_commonmark(text, variables), path, is_mdx), origin, variables.get("title", ""))


def read_notebook(path: File, origin: Origin) -> Iterator[Example]:
    """Its text and code, without outputs."""
    nbformat, text = import_extra("nbformat", "documents", f"reading {path}"), read_text(path)
    with parsing(path):
        cells = [(cell.cell_type, cell.source) for cell in nbformat.reads(text, as_version=4).cells]
    parts = (
        _render(to_commonmark(source, {}), path) if kind == "markdown" else f"<pre>{escape(source)}</pre>"
        for kind, source in cells
    )
    return html_examples("".join(parts), origin)


def _render(text: str, path: File, is_mdx: bool = False) -> str:
    """As HTML. A tag that is never closed, such as <hostname> or a mention of <script>, stays text."""
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING + 2}).enable(["table", "strikethrough"])
    last_ends = {tag[1].lower(): tag.start() for tag in re.finditer(r"</([\w-]+)", text)}

    def markup_block(state: Any, line: int, end: int, silent: bool) -> bool:
        start = state.bMarks[line] + state.tShift[line]
        if tag := TAG.match(state.src, start, state.eMarks[line]):
            name, rest = tag[2].lower(), state.src[tag.end() : state.eMarks[line]].strip()
            is_closed_later = last_ends.get(name, -1) > start
            is_prose = name in RAW_TEXT and rest and not tag[3] and f"</{name}" not in rest.lower()
            if not tag[1] and (is_prose or not (is_closed_later or (name not in RAW_TEXT and _is_markup(tag)))):
                return False
        return html_block(state, line, end, silent)

    parser.block.ruler.at("html_block", markup_block, {"alt": ["paragraph", "reference", "blockquote"]})
    tokens = parser.disable(["code"] * is_mdx).parse(text)
    if any(token.level > 2 * MAX_NESTING for token in tokens):
        raise UsageError(f"{path} has lists or quotes that are nested more than {MAX_NESTING} deep")
    for token in tokens:
        tags = [
            (child, tag)
            for child in token.children or ()
            if child.type == "html_inline" and (tag := TAG.match(child.content))
        ]
        ended = {tag[2].lower() for _, tag in tags if tag[1]}
        for child, tag in tags:
            name = tag[2].lower()
            if name in RAW_TEXT or not (tag[1] or name in ended or _is_markup(tag)):
                child.type = "text"
    return parser.renderer.render(tokens, parser.options, {})


def _is_markup(tag: re.Match[str]) -> bool:
    return tag[2].lower() not in RAW_TEXT and (tag[2].lower() in NEEDS_NO_END or "=" in tag[3] or tag[3].endswith("/"))
