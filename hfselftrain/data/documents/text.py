"""Unlabeled text: plain files, and records with a `text` field."""

from collections.abc import Iterable, Iterator

from ..files import read_text
from ..records import Origin, Record
from ..schema import Example, make_example
from .passages import Block, gather, plain_blocks


def read_file(path: str, origin: Origin) -> Iterator[Example]:
    return document_examples(plain_blocks(read_text(path)), origin)


def read_records(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    for record in records:
        title = record.name("title")
        document = record.name("document") or record.name("url") or title or record.name("id") or origin.name
        yield from document_examples(plain_blocks(record.get("text", str, "")), origin, title, document)


def document_examples(
    blocks: Iterable[Block], origin: Origin, title: str = "", document: str = ""
) -> Iterator[Example]:
    passages = list(gather(blocks))
    if not passages:
        origin.notes["empty texts, skipped"] += 1
    for text, sentences, heading in passages:
        titles = [heading] if heading.startswith(title) else filter(None, [title, heading])
        yield make_example(text, title=": ".join(titles), document=document or origin.name, candidates=sentences)
