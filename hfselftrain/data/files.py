"""Opening files (local or remote, plain or compressed) and parsing them into records."""

import csv
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import fsspec
from fsspec.utils import infer_compression

from ..errors import UsageError
from .records import Record

MAX_CELL_CHARACTERS = 10_000_000


def is_url(source: str) -> bool:
    return "://" in source


def file_suffix(path: str) -> str:
    """The suffix that names the format: '.tsv' for 'train.TSV.gz'."""
    name = PurePosixPath(path.split("::")[0].lower())
    return name.with_suffix("").suffix if infer_compression(str(name)) else name.suffix


@contextmanager
def open_text(path: str | Path, newline: str | None = None) -> Iterator[IO[str]]:
    """Open UTF-8 text; what goes wrong while it is read becomes a message naming the file."""
    path = str(path)
    try:
        # Not fsspec.open: it takes the brackets in "notes [old].txt" for a pattern.
        filesystem, name = fsspec.url_to_fs(path) if is_url(path) else (fsspec.filesystem("file"), path)
        compression = infer_compression(name)
        with filesystem.open(name, "rt", compression=compression, encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except FileNotFoundError as error:
        raise UsageError(f"{path}: {'could not be downloaded' if is_url(path) else 'no such file'}") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} cannot be read: {error}") from error


def read_json(path: str) -> Iterator[Record]:
    """The top-level values of a JSON or JSON Lines file; a list gives its items."""
    with open_text(path) as file:
        text = file.read()
    decoder, skip_space = json.JSONDecoder(), json.decoder.WHITESPACE.match  # type: ignore[attr-defined]
    start, line = skip_space(text).end(), 1
    counted = 0
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UsageError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
        line, counted = line + text.count("\n", counted, start), start
        if isinstance(value, list):
            yield from (Record(item, f"{path}, item {number}") for number, item in enumerate(value, 1))
        else:
            yield Record(value, f"{path}, line {line}")
        start = skip_space(text, end).end()


def read_table(path: str, **dialect: Any) -> Iterator[Record]:
    """The rows of a delimited file with a header. Every cell stays text; empty rows are passed over."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with open_text(path, newline="") as file:
        table = csv.reader(file, strict=True, **dialect)
        rows = (cells for cells in table if any(cell.strip() for cell in cells))
        try:
            header = [name.strip() for name in next(rows, [])]
            for cells in rows:
                place = f"{path}, line {table.line_num}"
                if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
                    raise UsageError(f"{place}: {len(cells)} cells, but the header has {len(header)}: {header}")
                yield Record(dict(zip(header, cells, strict=False)), place)
        except csv.Error as error:
            raise UsageError(f"{path}, line {table.line_num}: {error}") from error
