"""Any supported input to one data set of examples."""

import csv
import itertools
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from datasets import Dataset

from ..errors import UsageError
from .files import file_suffix, is_url, read_json, read_table
from .formats import msmarco, squad, text, trecqa, wikiqa
from .hub import read_hub
from .records import Origin, Record
from .schema import FEATURES, Example, iter_rows, to_dataset

logger = logging.getLogger(__name__)

Source: TypeAlias = str | os.PathLike[str] | Dataset

# The first layout whose fields a record has is the one that reads it.
LAYOUTS: dict[tuple[str, ...], Callable[[Iterable[Record], Origin], Iterator[Example]]] = {
    ("context",): squad.read_flat,
    ("data",): squad.read_nested,
    ("paragraphs",): squad.read_nested,
    wikiqa.OFFICIAL_COLUMNS: partial(wikiqa.read, columns=wikiqa.OFFICIAL_COLUMNS),
    wikiqa.HUB_COLUMNS: partial(wikiqa.read, columns=wikiqa.HUB_COLUMNS),
    trecqa.CSV_COLUMNS: trecqa.read_csv,
    ("query", "passages"): msmarco.read,
    ("text",): text.read_records,
}
FILE_READERS: dict[str, Callable[[str, Origin], Iterator[Example]]] = {
    ".json": lambda path, origin: _read_records(read_json(path), origin),
    ".jsonl": lambda path, origin: _read_records(read_json(path), origin),
    ".csv": lambda path, origin: _read_records(read_table(path), origin),
    # WikiQA's quotation marks are text: reading them as quoting merges rows.
    ".tsv": lambda path, origin: _read_records(read_table(path, delimiter="\t", quoting=csv.QUOTE_NONE), origin),
    ".xml": trecqa.read_xml,
    ".txt": text.read_file,
}


def load_examples(source: Source | Sequence[Source], split: str = "train") -> Dataset:
    """Read labelled questions or plain text into the example format.

    `source` is a file (plain or compressed), a URL, a folder, a Hub data set written as
    `NAMESPACE/NAME[:CONFIG][:SPLIT]`, a `Dataset` in a known layout, or a list of these.
    `split` serves a Hub data set whose name gives none. What is skipped or mended is logged.

        >>> load_examples("rajpurkar/squad", split="validation")
        >>> load_examples(["docs/", "notes.txt"])
    """
    if isinstance(source, Dataset) and all(source.features.get(name) == kind for name, kind in FEATURES.items()):
        return source
    sources = [source] if isinstance(source, str | os.PathLike | Dataset) else source
    name = ", ".join("the data set" if isinstance(item, Dataset) else str(item) for item in sources)
    notes: Counter[str] = Counter()
    rows = list(_with_unique_ids((row for item in sources for row in _read_source(item, split, notes)), notes))
    for note, count in (+notes).items():
        logger.warning("%s: %s: %d", name, note, count)
    if not rows:
        raise UsageError(f"{name or 'the list of sources'} holds no questions and no text")
    return to_dataset(rows)


def _read_source(source: Source, split: str, notes: Counter[str]) -> Iterator[Example]:
    if isinstance(source, Dataset):
        rows = enumerate(iter_rows(source.with_format(None)), 1)
        return _read_records((Record(row, f"row {number}") for number, row in rows), Origin("", notes))
    location = os.fspath(source)
    if not location:
        raise UsageError("a data path is empty")
    if is_url(location):
        return _read_file(location, Origin(location, notes))
    path = Path(location).expanduser()
    if path.is_dir():
        return _read_folder(path, notes)
    if path.exists():
        return _read_file(str(path), Origin(path.name, notes))
    if file_suffix(location) in FILE_READERS:
        raise UsageError(f"{location}: no such file")
    return _read_records(read_hub(location, split), Origin(location, notes))


def _read_folder(folder: Path, notes: Counter[str]) -> Iterator[Example]:
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        relative, suffix = path.relative_to(folder), file_suffix(path.name)
        if any(part.startswith(".") for part in relative.parts):
            notes["hidden files, skipped"] += 1
        elif suffix not in FILE_READERS:
            notes[f"files of a format that is not read ({suffix or 'no suffix'}), skipped"] += 1
        else:
            yield from _read_file(str(path), Origin(relative.as_posix(), notes))


def _read_file(path: str, origin: Origin) -> Iterator[Example]:
    reader = FILE_READERS.get(file_suffix(path))
    if reader is None:
        raise UsageError(f"{path}: this format is not read; use {', '.join(FILE_READERS)}, plain or compressed")
    return reader(path, origin)


def _read_records(records: Iterator[Record], origin: Origin) -> Iterator[Example]:
    first = next(records, None)
    if first is None:
        origin.notes["empty files, skipped"] += 1
        return
    # Questions beside a `text` field are labels in a layout that we do not know, not plain text.
    has_questions = any(key.lower() in ("question", "questions") for key in first.fields)
    for fields, read in LAYOUTS.items():
        if first.has(*fields) and not (read is text.read_records and has_questions):
            yield from read(itertools.chain([first], records), origin)
            return
    raise first.error(
        f"the fields {list(first.fields)!s:.200} fit no known layout; labelled rows need 'context', 'question' and "
        "'answers' (or the SQuAD, WikiQA, TrecQA or MS MARCO layout), and plain text needs 'text'"
    )


def _with_unique_ids(rows: Iterable[Example], notes: Counter[str]) -> Iterator[Example]:
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for row in rows:
        given = row["id"]
        if given in taken:
            if given == row["passage_id"]:
                notes["repeated passages, kept once"] += 1
                continue
            notes["repeated ids, made unique with a suffix such as #2"] += 1
        while row["id"] in taken:
            repeats[given] += 1
            row["id"] = f"{given}#{repeats[given] + 1}"
        taken.add(row["id"])
        yield row
