"""Records from a data set on the Hub, named as NAMESPACE/NAME[:CONFIG][:SPLIT]."""

import re
from collections.abc import Iterator

import datasets

from ..errors import UsageError
from .records import Record

HUB_SOURCE = re.compile(
    r"(?P<name>\w[\w.-]*/\w[\w.-]*)(?::(?P<config>[\w.-]+)(?=:))?(?::(?P<split>\w+)(?P<slice>\[[-\d:%]+\])?)?"
)


def read_hub(source: str, default_split: str) -> Iterator[Record]:
    """A slice `[:N]` is streamed, so the first rows of a huge data set cost no full download."""
    parts = HUB_SOURCE.fullmatch(source)
    if parts is None:
        raise UsageError(f"{source}: no such file or folder")
    name, config, split, rows = parts["name"], parts["config"], parts["split"] or default_split, parts["slice"] or ""
    try:
        if head := re.fullmatch(r"\[:(\d+)\]", rows):
            dataset = datasets.load_dataset(name, config, split=split, streaming=True).take(int(head[1]))
        else:
            dataset = datasets.load_dataset(name, config, split=split + rows)
    except Exception as error:  # the Hub client, its HTTP library and datasets share no base class
        cause = str(error).strip().split("\n")[0]
        raise UsageError(f"{source}: no such file or folder, and not a Hub data set that loads ({cause})") from error
    for number, row in enumerate(dataset, 1):
        yield Record(row, f"{source}, row {number}")
