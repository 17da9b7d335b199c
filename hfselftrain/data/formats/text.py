"""Unlabeled text: plain files, and records with a `text` field."""

import math
import re
from collections.abc import Iterable, Iterator

from ...errors import UsageError
from ..files import open_text
from ..records import Origin, Record
from ..schema import Example, make_example
from ..sentences import split_sentences

MAX_PASSAGE_CHARACTERS = 3000


def read_file(path: str, origin: Origin) -> Iterator[Example]:
    with open_text(path) as file:
        text = file.read()
    if "\0" in text:  # UTF-16 without a byte-order mark decodes without an error
        raise UsageError(f"{path} holds NUL bytes, so it is not UTF-8 text; save it as UTF-8")
    yield from _passages(text, "", origin.name, origin)


def read_records(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    for record in records:
        title = record.name("title")
        document = record.name("document") or record.name("url") or title or record.name("id") or origin.name
        yield from _passages(record.get("text", str), title, document, origin)


def split_passages(text: str, limit: int = MAX_PASSAGE_CHARACTERS) -> Iterator[str]:
    """Paragraphs, with wrapped lines joined. Long ones are cut at sentence ends, into parts of like length."""
    for block in re.split(r"\n\s*\n", text):
        paragraph = " ".join(block.split())
        start = end = 0
        for sentence in split_sentences(paragraph):
            left = len(paragraph) - start
            is_past_even = (sentence.start + sentence.end) / 2 - start > left / math.ceil(left / limit)
            if end > start and (is_past_even or sentence.end - start > limit):
                yield paragraph[start:end]
                start = sentence.start
            end = sentence.end
        if paragraph:
            yield paragraph[start:]


def _passages(text: str, title: str, document: str, origin: Origin) -> Iterator[Example]:
    if not text.strip():
        origin.notes["empty texts, skipped"] += 1
    for passage in split_passages(text):
        yield make_example(passage, title=title, document=document)
