"""Opening files (local or remote, plain or compressed) and parsing them into records."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import fsspec
from fsspec.utils import infer_compression

from ..errors import UsageError
from .limits import MAX_FILE_BYTES
from .records import Record


def is_url(source: str) -> bool:
    return "://" in source


def file_suffix(path: str) -> str:
    """The suffix that names the format: '.tsv' for 'train.TSV.gz'."""
    name = PurePosixPath(path.split("::")[0].lower())
    return name.with_suffix("").suffix if infer_compression(str(name)) else name.suffix


def read_bytes(path: str | Path) -> bytes:
    """A file's content, decompressed. What goes wrong becomes a message naming the file."""
    path = str(path)
    try:
        # Not fsspec.open: it takes the brackets in "notes [old].txt" for a pattern.
        filesystem, name = fsspec.url_to_fs(path) if is_url(path) else (fsspec.filesystem("file"), path)
        size, content = filesystem.size(name) or 0, io.BytesIO()
        with filesystem.open(name, "rb", compression=infer_compression(name)) as file:
            while max(size, content.tell()) <= MAX_FILE_BYTES and content.write(file.read(2**24)):
                pass
    except FileNotFoundError as error:
        raise UsageError(f"{path}: {'could not be downloaded' if is_url(path) else 'no such file'}") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} cannot be read: {error}") from error
    if max(size, content.tell()) > MAX_FILE_BYTES:
        raise UsageError(f"{path} holds more than {MAX_FILE_BYTES / 2**30:g} GB, the limit of one file; split it")
    return content.getvalue()


def read_text(path: str | Path) -> str:
    """UTF-8 text, with every kind of line end as a line feed."""
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path} is not UTF-8 text (see line {line}); save it as UTF-8") from error
    if "\0" in text:  # UTF-16 without a byte-order mark decodes without an error
        raise UsageError(f"{path} holds NUL bytes, so it is not UTF-8 text; save it as UTF-8")
    return text


def read_json(path: str) -> Iterator[Record]:
    """The top-level values of a JSON or JSON Lines file; a list gives its items."""
    text = read_text(path)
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
