"""Documents with their index, cached on disk so that a second question starts at once."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import cached_assets_path

from .. import __version__
from ..data.folders import Selection
from ..data.loading import load_examples
from ..data.schema import digest
from ..data.sources import SUFFIXES, Source, as_list, is_saved_dataset
from ..errors import UsageError
from ..tasks.base import Task
from .fused import FusedIndex
from .retriever import LEXICAL, Retriever, load_retriever

logger = logging.getLogger(__name__)

SEAL = "digest"  # of the cached files, so that damage shows


def open_index(source: Source, task: Task, retriever: Retriever | None = None, **options: Any) -> FusedIndex:
    """`options` are those of `load_examples`. Local files are cached; after a change, only new text is embedded."""
    finder = retriever or load_retriever(LEXICAL)

    def read(earlier: FusedIndex | None = None) -> FusedIndex:
        return finder.index(load_examples(sources, **options), task=task, earlier=earlier)

    def cached(folder: Path) -> FusedIndex | None:
        with suppress(OSError, UsageError):
            if (folder / SEAL).read_text() == _content_digest(_all_files(folder / "index")):
                return finder.open_index(folder / "index")
        return None

    sources = as_list(source)
    paths = [Path(item).expanduser().resolve() for item in sources if isinstance(item, str | Path) and item]
    if len(paths) < len(sources) or not all(path.exists() for path in paths):
        return read()
    try:
        kind = [embedder.fingerprint for embedder in finder.embedders] or task.searches
        name = digest(json.dumps([__version__, kind, paths], default=str))
        given = json.dumps({key: value for key, value in options.items() if value}, default=str)
        home = cached_assets_path("hfselftrain", "indexes", name)
        selection = Selection(options.get("include") or (), options.get("exclude") or ())
        folder = home / digest(given, _content_digest(_source_files(paths, selection)))
    except OSError as error:
        logger.warning("The index is not cached: %s", error)
        return read()
    if index := cached(folder):
        return index
    index = read(next(filter(None, map(cached, home.iterdir())), None) if finder.embedders else None)
    try:
        for stale in home.iterdir():
            shutil.rmtree(stale)
        partial = Path(tempfile.mkdtemp(dir=home))
        index.save(partial / "index")
        partial.rename(folder)
        (folder / SEAL).write_text(_content_digest(_all_files(folder / "index")))
    except OSError as error:
        logger.warning("The index is not cached: %s", error)
    return index


def _source_files(paths: Sequence[Path], selection: Selection) -> Iterator[Path]:
    for path in paths:
        is_chosen = path.is_dir() and not is_saved_dataset(path)
        yield from selection.files(path, SUFFIXES) if is_chosen else _all_files(path)


def _all_files(path: Path) -> list[Path]:
    return sorted(filter(Path.is_file, (path, *path.rglob("*"))))


def _content_digest(files: Iterable[Path]) -> str:
    """Of the bytes: an edit may leave a file's size and time as they were."""
    hashed = hashlib.sha256()
    for file in files:
        with file.open("rb") as content:
            hashed.update(bytes(file) + hashlib.file_digest(content, "sha256").digest())
    return hashed.hexdigest()[:16]
