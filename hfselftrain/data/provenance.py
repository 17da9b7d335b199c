"""What is known of how a data set was read. A user's `map` or `filter` makes a new one, of which nothing is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from datasets import Dataset

FIRST_RELEASE: ContextVar[bool] = ContextVar("cut documents into passages as the first release did", default=False)


@dataclass(frozen=True)
class Provenance:
    skipped_files: int = 0
    skipped_rows: int = 0
    skip_bad_rows: bool = False  # also where its answers are sought in documents later
    read_again: Callable[[], Dataset] | None = None


KNOWN: WeakKeyDictionary[Dataset, Provenance] = WeakKeyDictionary()


def provenance(dataset: Dataset) -> Provenance:
    return KNOWN.get(dataset, Provenance())


def derived(new: Dataset, old: Dataset, skipped_rows: int = 0) -> Dataset:
    """`new`, which we made from `old`."""
    if new is not old:
        before = provenance(old)
        KNOWN[new] = replace(before, skipped_rows=before.skipped_rows + skipped_rows, read_again=None)
    return new


@contextmanager
def reading_as(first_release: bool) -> Iterator[None]:
    """A stored run keeps the passages that it has."""
    token = FIRST_RELEASE.set(first_release)
    try:
        yield
    finally:
        FIRST_RELEASE.reset(token)
