"""Any number of distinct passages, for the benchmarks that need more than the data holds."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from hfselftrain.data.files import read_json


def endless_paragraphs(data: Path) -> Iterator[str]:
    """Wikipedia's come round again, each time with another numbered first sentence."""
    texts = [record.fields["text"] for record in read_json(str(data / "wikipedia/first-paragraphs.jsonl.gz"))]
    return (f"This is entry {number}. {text}" for number, text in enumerate(cycle(texts)))
