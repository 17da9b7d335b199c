"""reStructuredText, with Sphinx's directives and roles, which docutils does not know."""

import re
from collections.abc import Iterator

from ...errors import import_extra
from ..files import File, parsing, read_text
from ..limits import MAX_CONTEXT_CHARACTERS
from ..records import Origin
from ..schema import Example
from .html import html_examples

RST_DIRECTIVE = re.compile(r"^( *)\.\. +([\w:-]+)::(.*)((?:\n\1 +:[\w -]+:.*)*)", re.MULTILINE)
RST_ROLE = re.compile(r"(?<![\w`]):[\w.:+-]+:`[~!]?([^`<]*)(?:<([^`>]*)>)?`")
CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "doctest", "testcode", "parsed-literal", "math")
DROPPED_DIRECTIVES = (
    "toctree",
    "contents",
    "index",
    "meta",
    "include",
    "literalinclude",
    "raw",
    "image",
    "highlight",
    "module",
    "currentmodule",
    "testsetup",
)
KEPT_DIRECTIVES = (
    "list-table",
    "csv-table",
    "table",
    "figure",
    "note",
    "tip",
    "warning",
    "important",
    "caution",
    "hint",
)
SETTINGS = {
    "file_insertion_enabled": False,  # a page must not read other files
    "raw_enabled": False,
    "report_level": 3,  # a block with an error is kept as it was typed
    "halt_level": 5,
    "warning_stream": False,
    "doctitle_xform": False,
    "syntax_highlight": "none",
    "line_length_limit": MAX_CONTEXT_CHARACTERS,
    "_disable_config": True,
}


def read_rst(path: File, origin: Origin) -> Iterator[Example]:
    publish = import_extra("docutils.core", "documents", f"reading {path}").publish_parts
    text = RST_ROLE.sub(
        lambda role: role[1].strip() or role[2] or "", RST_DIRECTIVE.sub(_known_directive, read_text(path))
    )
    with parsing(path):
        page = publish(text, writer="html5", settings_overrides=SETTINGS)["body"]
    return html_examples(page, origin)


def _known_directive(match: re.Match[str]) -> str:
    indent, name, argument = match[1], match[2], match[3].strip()
    if name in KEPT_DIRECTIVES:
        return match[0]
    if name in DROPPED_DIRECTIVES or name.startswith("auto"):
        return f"{indent}.. left out"  # a comment, which takes the indented lines with it
    if name in CODE_DIRECTIVES:
        return f"{indent}::"
    return f"{indent}{argument}\n\n{indent}..\n"  # what is indented after an empty comment is a quotation
