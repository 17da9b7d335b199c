"""TrecQA: the jacana pseudo-XML and its CSV form. Both hold text that is already tokenised."""

import re
from collections.abc import Iterable, Iterator

from ...errors import UsageError
from ..files import read_text
from ..records import Origin, Record, UnknownLayout
from ..schema import Example
from .ranking import ranking_example

CSV_COLUMNS = ("qtext", "label", "atext")
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
# The files are not well-formed XML (a bare "&"), so no XML parser reads them.
BLOCK = re.compile(r"<QApairs id=['\"](.*?)['\"]>(.*?)(</QApairs>|(?=<QApairs)|\Z)", re.DOTALL)
# An element's first line holds its words; the others hold tags and a parse.
ELEMENT = re.compile(r"^\s*<(question|positive|negative)>\s*(.*)", re.MULTILINE)


def read_xml(path: str, origin: Origin) -> Iterator[Example]:
    blocks = BLOCK.findall(read_text(path))
    if not blocks:
        raise UnknownLayout(f"{path}: no <QApairs> element; TrecQA's is the only XML format that is read")
    for id, body, closing_tag in blocks:
        elements = [(tag, _words(line)) for tag, line in ELEMENT.findall(body)]
        if not closing_tag or not elements or elements[0][0] != "question":
            raise UsageError(f"{path}: <QApairs id='{id}'> is cut short, or does not begin with <question>")
        judged = [(text, tag == "positive") for tag, text in elements[1:]]
        yield from ranking_example(elements[0][1], judged, origin, id=id, pooled=True)


def read_csv(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    groups: dict[str, list[tuple[str, bool]]] = {}
    for record in records:
        judged = (_words(record.get("atext", str)), record.flag("label"))
        groups.setdefault(_words(record.get("qtext", str)), []).append(judged)
    for question, group in groups.items():
        yield from ranking_example(question, group, origin, id="", pooled=True)


def _words(line: str) -> str:
    return " ".join(BRACKETS.get(word, word) for word in line.split())
