"""Unlabeled text: plain files, and records with a `text` field."""

from collections.abc import Iterable, Iterator

from ..records import Origin, Record
from ..schema import Example, make_example
from .blocks import Block, plain_blocks
from .first_release.passages import first_release_passages
from .passages import gather


def read_records(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    for record in records:
        title = record.name("title")
        document = record.name("document") or record.name("url") or title or record.name("id") or origin.name
        with origin.row():
            yield from document_examples(plain_blocks(record.get("text", str, "")), origin, title, document)


def document_examples(
    blocks: Iterable[Block], origin: Origin, title: str = "", document: str = ""
) -> Iterator[Example]:
    passages = list(
        first_release_passages(blocks, title) if origin.first_release else gather(blocks, title, origin.notes)
    )
    if not passages:
        origin.notes["empty texts, skipped"] += 1
    for text, sentences, heading in passages:
        yield make_example(text, title=heading, document=document or origin.name, candidates=sentences)
