"""Each kind of input that users give, as a stream of examples."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import datasets
import numpy as np
import pandas
from datasets import Dataset, DatasetDict, IterableDataset, IterableDatasetDict

from ..errors import UsageError
from .documents import html, markdown, office, pdf, text
from .documents.blocks import plain_blocks
from .documents.first_release.markup import read_old_html, read_old_markdown
from .documents.first_release.pdf import read_old_pdf
from .documents.rst import read_rst
from .files import (
    File,
    archive_files,
    file_suffix,
    format_of,
    is_url,
    parsing,
    printable,
    read_bytes,
    read_json,
    read_text,
    without_secrets,
)
from .folders import Selection
from .formats.ranking import read_trecqa_xml
from .hub import read_hub
from .layouts import header_fit, read_records
from .records import Origin, Record, UnknownLayout
from .schema import Example, iter_rows
from .sheets.delimited import read_delimited
from .sheets.tables import HEADER_WITHIN, read_parquet
from .sheets.workbook import read_workbook

Source: TypeAlias = str | os.PathLike[str] | Dataset | DatasetDict | IterableDataset | pandas.DataFrame | Iterable[Any]
ReadFile = Callable[[File, Origin], Iterable[Example]]

SPLIT_NAMES = {"validation": ("validation", "dev", "valid", "val")}


def _table(read: Callable[..., Iterator[Record]], **options: str) -> ReadFile:
    return lambda path, origin: read_records(read(path, origin, partial(header_fit, origin=origin), **options), origin)


def _read_txt(path: File, origin: Origin) -> Iterable[Example]:
    """Excel saves tables with tabs under this suffix too."""
    content = read_text(path)
    lines = content[:10_000].split("\n")[:HEADER_WITHIN]
    if any(header_fit(line.replace('"', "").split("\t"), origin) > 1 for line in lines if "\t" in line):
        return _table(read_delimited, delimiters="\t", text=content)(path, origin)
    return text.document_examples(plain_blocks(content), origin)


FILE_READERS: dict[str, ReadFile] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), lambda path, origin: read_records(read_json(path), origin)),
    ".csv": _table(read_delimited, delimiters=",;\t|"),
    ".tsv": _table(read_delimited, delimiters="\t,;|"),
    ".xlsx": _table(read_workbook),
    ".parquet": lambda path, origin: read_records(read_parquet(path), origin),
    ".xml": read_trecqa_xml,
    ".txt": _read_txt,
    **dict.fromkeys((".md", ".markdown", ".mdx"), markdown.read_markdown),
    ".ipynb": markdown.read_notebook,
    **dict.fromkeys((".html", ".htm"), html.read_html),
    ".rst": read_rst,
    ".docx": office.read_docx,
    ".pptx": office.read_pptx,
    ".pdf": pdf.read_pdf,
}
SUFFIXES = (*FILE_READERS, ".zip")
FIRST_RELEASE_READERS = {
    **{
        suffix: FILE_READERS[suffix]
        for suffix in (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", ".xml")
    },
    ".txt": lambda path, origin: text.document_examples(plain_blocks(read_text(path)), origin),
    **dict.fromkeys((".md", ".markdown"), read_old_markdown),
    **dict.fromkeys((".html", ".htm"), read_old_html),
    ".pdf": read_old_pdf,
}


def as_list(source: Source) -> list[Any]:
    """The sources that it stands for. Rows, as dictionaries, are one source together."""
    if isinstance(
        source, str | os.PathLike | Dataset | IterableDataset | pandas.DataFrame | DatasetDict | IterableDatasetDict
    ):
        return [source]
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise UsageError(
            f"{source!r:.80} is no data; give a path, a data set, a DataFrame, or a list of rows or of these"
        )
    items = list(source)
    if items and all(isinstance(item, Mapping) and not isinstance(item, DatasetDict) for item in items):
        return [items]
    return [one for item in items for one in as_list(item)]


def source_name(source: Any) -> str:
    return without_secrets(printable(os.fspath(source))) if isinstance(source, str | os.PathLike) else "the data set"


def read_source(source: Any, split: str, origin: Origin, selection: Selection) -> Iterable[Example]:
    if not isinstance(source, str | os.PathLike):
        return read_records(as_records(source, split, "row"), origin)
    if not (location := os.fspath(source)):
        raise UsageError("a data path is empty")
    if is_url(location):
        name = location if origin.first_release else without_secrets(location)
        return _read_file(File.at(location), replace(origin, name=name), selection)
    path = Path(location).expanduser()
    if is_saved_dataset(path):
        with parsing(File.at(path)):
            return read_source(datasets.load_from_disk(str(path)), split, origin, selection)
    if path.is_dir():
        found = selection.files(path, FIRST_RELEASE_READERS if origin.first_release else SUFFIXES, origin.notes)
        return _read_files(
            {printable(file.relative_to(path).as_posix()): File.at(file) for file in found}, origin, selection
        )
    if path.exists():
        return _read_file(File.at(path), replace(origin, name=printable(path.name)), selection)
    if format_of(location) in SUFFIXES:
        raise UsageError(f"{source_name(location)}: no such file")
    return read_records(read_hub(location, split), replace(origin, name=location))


def as_records(source: Any, split: str, name: str) -> Iterator[Record]:
    return (Record(_plain(row), f"{name} {number}") for number, row in enumerate(_rows(source, split), 1))


def _rows(source: Any, split: str) -> Iterable[Any]:
    if isinstance(source, DatasetDict | IterableDatasetDict):
        names = [name for name in SPLIT_NAMES.get(split, [split]) if name in source] or list(source)[: len(source) == 1]
        if not names:
            raise UsageError(
                f"the DatasetDict has no split {split!r}; give one of its splits: {', '.join(map(str, source))}"
            )
        source = source[names[0]]
    if isinstance(source, pandas.DataFrame):
        if source.columns.has_duplicates:
            raise UsageError(f"the DataFrame has two columns named {source.columns[source.columns.duplicated()][0]!r}")
        return source.astype(object).where(source.notna(), None).rename(columns=str).to_dict("records")
    return iter_rows(source.with_format(None)) if isinstance(source, Dataset) else source


def _plain(value: Any) -> Any:
    """A copy, with NumPy's arrays and numbers as Python's."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _read_files(files: Mapping[str, File], origin: Origin, selection: Selection, within: str = "") -> Iterator[Example]:
    """Of a folder or a zip, by their names. One that cannot be read is named and skipped."""
    for name, file in files.items():
        bad_rows = len(origin.bad_rows)
        try:
            # Whole, so that none of a file is kept that fails halfway.
            yield from list(_read_file(file, replace(origin, name=within + name), selection, f"{name}/"))
        except UnknownLayout:
            origin.bad_files.append(f"{name} holds no questions or text in a known layout")
        except UsageError as error:
            del origin.bad_rows[bad_rows:]
            origin.bad_files.append(str(error))


def _read_file(file: File, origin: Origin, selection: Selection, within: str = "") -> Iterable[Example]:
    if format_of(file.name) == ".zip":
        members = archive_files(file, read_bytes(file))
        tops = {name.partition("/")[0] if "/" in name else "" for name in members}
        top = f"{tops.pop()}/" if len(tops) == 1 else ""  # the folder that was zipped
        paths = {PurePosixPath(name.removeprefix(top)): member for name, member in members.items()}
        chosen = (path for path in sorted(paths) if selection.takes(path, FILE_READERS, origin.notes))
        return _read_files({path.as_posix(): paths[path] for path in chosen}, origin, selection, within)
    reader = (FIRST_RELEASE_READERS if origin.first_release else FILE_READERS).get(file_suffix(file.name))
    if reader is None:
        raise UsageError(f"{file}: this format is not read; use {', '.join(SUFFIXES)}, plain or compressed")
    return reader(file, origin)


def is_saved_dataset(path: Path) -> bool:
    """As `save_to_disk` writes one."""
    return (path / "dataset_dict.json").is_file() or all(
        (path / name).is_file() for name in ("state.json", "dataset_info.json")
    )
