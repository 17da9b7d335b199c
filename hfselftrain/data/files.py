"""Opening files (local or remote, plain or compressed) and parsing them into records."""

import io
import json
import logging
import lzma
import os
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import fsspec
from aiohttp import ClientError
from bs4 import UnicodeDammit
from fsspec.compression import compr
from fsspec.utils import infer_compression

from ..errors import UsageError
from .limits import MAX_ARCHIVE_FILES, MAX_FILE_BYTES
from .records import Record

logger = logging.getLogger(__name__)

SECRETS = re.compile(
    r"(?<=://)[^/?#]*@|(?<=[?&])[\w-]*(?:token|key|sig|signature|secret|password|credential)=[^&#]*&?", re.I
)
ARCHIVE_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError)


@dataclass
class File:
    """A file of the user's. In messages it stands for its `label`, which holds no password."""

    label: str
    name: str  # its path, or its URL without a query
    open: Callable[[], IO[bytes]]  # gives it as it is stored
    size: Callable[[], int | None]

    def __str__(self) -> str:
        return self.label

    @classmethod
    def at(cls, location: "str | Path | File") -> "File":
        if isinstance(location, File):
            return location
        if not is_url(path := str(location)):
            return cls(printable(path), path, lambda: Path(path).open("rb"), partial(os.path.getsize, path))
        try:
            system, name = fsspec.url_to_fs(path)
        except FileNotFoundError as error:
            raise UsageError(f"{without_secrets(path)}: could not be downloaded") from error
        except (ValueError, ImportError, *ARCHIVE_ERRORS) as error:
            raise UsageError(without_secrets(f"{path} cannot be read: {error}")) from error
        plain = re.split(r"::|[?#]", path)[0]
        return cls(without_secrets(path), plain, partial(system.open, name, "rb"), partial(system.size, name))


def is_url(source: str) -> bool:
    return "://" in source


def without_secrets(text: str) -> str:
    """With no user, password or token in its URLs."""
    return re.sub(r"\S*://\S*", lambda url: SECRETS.sub("", url[0]).rstrip("?&"), text)


def printable(name: str) -> str:
    """A file's name may not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def file_suffix(path: str) -> str:
    """The suffix that names the format: '.tsv' for 'train.TSV.gz'."""
    name = PurePosixPath(path.lower())
    return name.with_suffix("").suffix if infer_compression(str(name)) else name.suffix


def read_bytes(path: str | Path | File) -> bytes:
    """A file's content, decompressed. What goes wrong becomes a message naming the file."""
    file, content = File.at(path), io.BytesIO()
    compression = infer_compression(file.name)
    try:
        size = file.size() or 0
        with file.open() as stored, compr[None if compression == "zip" else compression](stored, mode="rb") as stream:
            while max(size, content.tell()) <= MAX_FILE_BYTES and content.write(stream.read(2**24)):
                pass
    except FileNotFoundError as error:
        raise UsageError(f"{file}: {'could not be downloaded' if is_url(file.name) else 'no such file'}") from error
    except (*ARCHIVE_ERRORS, ClientError, ValueError) as error:
        raise UsageError(without_secrets(f"{file} cannot be read: {error}")) from error
    _check_size(file, max(size, content.tell()))
    if compression == "zip" and format_of(file.name) != ".zip":  # as in labels.csv.zip
        if len(members := archive_files(file, content.getvalue())) > 1:
            raise UsageError(f"{file} holds {len(members)} files, where its name stands for one; name it NAME.zip")
        return read_bytes(*members.values())
    return content.getvalue()


def read_package(path: File) -> io.BytesIO:
    """An Office file, which is a zip, once it is known to unpack within the limits."""
    content = read_bytes(path)
    archive_files(path, content)
    return io.BytesIO(content)


def archive_files(path: File, content: bytes) -> dict[str, File]:
    """A zip's files by their paths, without those that macOS adds."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (*ARCHIVE_ERRORS, ValueError) as error:
        raise UsageError(f"{path} cannot be read; it is damaged or needs a password ({error})") from error
    members = [item for item in archive.infolist() if not item.is_dir() and not item.filename.startswith("__MACOSX/")]
    _check_size(path, sum(item.file_size for item in members))
    if not 0 < len(members) <= MAX_ARCHIVE_FILES:
        raise UsageError(f"{path} holds {len(members) or 'no'} files; a zip may hold 1 to {MAX_ARCHIVE_FILES:,}")
    if any(item.flag_bits & 1 for item in members):
        raise UsageError(f"{path} needs a password; unpack it first")
    return {
        item.filename: File(f"{path}/{item.filename}", item.filename, partial(archive.open, item), lambda: None)
        for item in members
    }


def _check_size(path: File, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(f"{path} holds more than {MAX_FILE_BYTES / 2**30:g} GB, the limit of one file; split it")


def read_text(path: str | Path | File) -> str:
    """With every kind of line end as a line feed."""
    # It goes by a byte-order mark, then by the first of these that fits. Guessing by statistics misreads short files.
    decoded = UnicodeDammit(read_bytes(path := File.at(path)), user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text or not encoding.startswith(("utf-", "windows-1252")):
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8")
    if encoding == "windows-1252":
        logger.warning("%s is not UTF-8, so it was read as Windows-1252. If that is wrong, save it as UTF-8.", path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: str | File, unique_keys: bool = False) -> Iterator[Record]:
    """The top-level values of a JSON or JSON Lines file; a list gives its items."""
    text = read_text(path := File.at(path))
    decoder = json.JSONDecoder(object_pairs_hook=_object if unique_keys else None)
    skip_space = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]
    start, line = skip_space(text).end(), 1
    counted = 0
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UsageError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
        except (ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error).partition(";")[0]
            raise UsageError(f"{path} cannot be read: {cause}") from error
        line, counted = line + text.count("\n", counted, start), start
        if isinstance(value, list):
            yield from (Record(item, f"{path}, item {number}") for number, item in enumerate(value, 1))
        else:
            yield Record(value, f"{path}, line {line}")
        start = skip_space(text, end).end()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return found


@contextmanager
def parsing(path: File) -> Iterator[None]:
    """Around a library that reads a format: a damaged file makes those raise errors of any kind."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not keep
            yield
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{path} cannot be read; it is damaged or needs a password ({error!r:.100})") from error


def format_of(path: str) -> str:
    """Like `file_suffix`, but a zip whose name gives no format of ours, as in docs-1.2.zip, stands for a folder."""
    is_folder = path.lower().endswith(".zip") and not re.fullmatch(
        r"\.(csv|tsv|json|jsonl|ndjson|txt|xml)", file_suffix(path)
    )
    return ".zip" if is_folder else file_suffix(path)
