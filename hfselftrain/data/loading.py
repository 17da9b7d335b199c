"""Any supported input to one data set of examples."""

import dataclasses
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from datasets import Dataset

from ..errors import UsageError
from ..text.sentences import Span
from .documents import markup, pdf, text
from .files import file_suffix, is_url, read_json
from .folders import Selection
from .formats.ranking import read_trecqa_xml
from .grounding import ground
from .hub import read_hub
from .layouts import header_fit, read_records
from .records import Origin, Record, UnknownLayout
from .schema import FEATURES, Example, answer_spans, digest, iter_rows, pair_key, to_dataset, with_answers
from .sheets.columns import check_columns
from .sheets.tables import read_delimited, read_parquet, read_workbook

logger = logging.getLogger(__name__)

Source: TypeAlias = str | os.PathLike[str] | Dataset


def _table(read: Callable[..., Iterator[Record]], **options: str) -> Callable[[str, Origin], Iterator[Example]]:
    return lambda path, origin: read_records(read(path, origin, partial(header_fit, origin=origin), **options), origin)


FILE_READERS: dict[str, Callable[[str, Origin], Iterator[Example]]] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), lambda path, origin: read_records(read_json(path), origin)),
    ".csv": _table(read_delimited, delimiters=",;\t|"),
    ".tsv": _table(read_delimited, delimiters="\t,;|"),
    ".xlsx": _table(read_workbook),
    ".parquet": lambda path, origin: read_records(read_parquet(path), origin),
    ".xml": read_trecqa_xml,
    ".txt": text.read_file,
    **dict.fromkeys((".md", ".markdown"), markup.read_markdown),
    **dict.fromkeys((".html", ".htm"), markup.read_html),
    ".pdf": pdf.read,
}


def load_examples(
    source: Source | Sequence[Source],
    split: str = "train",
    *,
    columns: Mapping[str, str] | None = None,
    documents: Source | Sequence[Source] | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Dataset:
    """Read labelled questions or plain text into the example format.

    What is skipped or repaired is logged.

    Args:
        source: A file (plain or compressed), a URL, a folder, a Hub data set written as
            `NAMESPACE/NAME[:CONFIG][:SPLIT]`, a `Dataset` in a known layout, or a list of these.
        split: For a Hub data set whose name gives none.
        columns: A table's own names, as in `{"question": "Frage"}`.
        documents: The text in which to find answers that have no context.
        include: Patterns, as in .gitignore, for the files of a folder that are read.
        exclude: Patterns for those that are not.

    Returns:
        One row for each question, or for each passage that has none.

    Example:
        >>> load_examples("docs/", include=["*.md"])[0]["document"]
        'yard.md'
    """
    if documents is not None:
        return ground(
            load_examples(source, split, columns=columns),
            load_examples(documents, columns=columns, include=include, exclude=exclude),
        )
    if isinstance(source, Dataset) and all(source.features.get(name) == kind for name, kind in FEATURES.items()):
        return source
    check_columns(columns or {})
    sources = as_list(source)
    name = ", ".join("the data set" if isinstance(item, Dataset) else str(item) for item in sources)
    origin = Origin("", columns=columns or {})
    selection = Selection(*([patterns] if isinstance(patterns, str) else patterns for patterns in (include, exclude)))
    dataset = _merged((row for item in sources for row in _read_source(item, split, origin, selection)), origin.notes)
    for note, count in (+origin.notes).items():
        logger.warning("%s: %s: %d", name, note, count)
    if not len(dataset):
        raise UsageError(f"{name or 'the list of sources'} holds no questions and no text")
    return dataset


def _read_source(source: Source, split: str, origin: Origin, selection: Selection) -> Iterator[Example]:
    if isinstance(source, Dataset):
        rows = enumerate(iter_rows(source.with_format(None)), 1)
        return read_records((Record(row, f"row {number}") for number, row in rows), origin)
    location = os.fspath(source)
    if not location:
        raise UsageError("a data path is empty")
    if is_url(location):
        return _read_file(location, dataclasses.replace(origin, name=location))
    path = Path(location).expanduser()
    if path.is_dir():
        return _read_folder(path, origin, selection)
    if path.exists():
        return _read_file(str(path), dataclasses.replace(origin, name=path.name))
    if file_suffix(location) in FILE_READERS:
        raise UsageError(f"{location}: no such file")
    return read_records(read_hub(location, split), dataclasses.replace(origin, name=location))


def _read_folder(folder: Path, origin: Origin, selection: Selection) -> Iterator[Example]:
    for path in selection.files(folder, FILE_READERS, origin.notes):
        name = path.relative_to(folder).as_posix()
        try:
            yield from _read_file(str(path), dataclasses.replace(origin, name=name))
        except UnknownLayout:
            origin.notes[f"{name} holds no questions or text in a known layout, skipped"] += 1


def _read_file(path: str, origin: Origin) -> Iterator[Example]:
    reader = FILE_READERS.get(file_suffix(path))
    if reader is None:
        raise UsageError(f"{path}: this format is not read; use {', '.join(FILE_READERS)}, plain or compressed")
    return reader(path, origin)


def _merged(rows: Iterable[Example], notes: Counter[str]) -> Dataset:
    """A question that is asked twice about a passage is one, with both rows' answers, unless the file gives it ids."""
    ids: dict[tuple[str, str], str] = {}
    later: dict[str, list[Span]] = defaultdict(list)  # the answers of repeats, by the first row's id

    def firsts() -> Iterator[Example]:
        for row in rows:
            if row["id"] != digest(row["passage_id"], row["question"]):
                yield row
            elif (key := pair_key(row)) in ids:
                later[ids[key]] += answer_spans(row)
                notes["repeated questions, merged"] += 1
            else:
                ids[key] = row["id"]
                yield row

    def whole(row: Example) -> Example:
        more = later.get(row["id"])
        return with_answers(row, list(dict.fromkeys(answer_spans(row) + more))) if more else row

    dataset = to_dataset(_with_unique_ids(firsts(), notes))
    return to_dataset(map(whole, iter_rows(dataset))) if later else dataset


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


def as_list(source: Source | Sequence[Source]) -> list[Source]:
    return [source] if isinstance(source, str | os.PathLike | Dataset) else list(source)
