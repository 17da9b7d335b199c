"""Documents with their BM25 index, cached on disk so that a second question starts at once."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset
from huggingface_hub import cached_assets_path

from .. import __version__
from .folders import Selection
from .loading import FILE_READERS, Source, load_examples
from .search import WordIndex
from .splits import column, cut_long_passages, distinct_passages

logger = logging.getLogger(__name__)


class Library:
    def __init__(self, passages: Dataset, index: WordIndex | None = None) -> None:
        self.passages = passages
        texts = (
            map(" ".join, zip(column(passages, "title"), column(passages, "context"), strict=True))
            if index is None
            else ()
        )
        self.index = index or WordIndex(list(texts))

    def shortlist(self, question: str, size: int) -> Dataset:
        return self.passages.select(self.index.shortlist(question, size), keep_in_memory=True)


def open_library(source: Source | Sequence[Source], **options: Any) -> Library:
    """`options` are those of `load_examples`. Local files are cached, until one of them changes."""

    def read() -> Library:
        return Library(cut_long_passages(distinct_passages(load_examples(source, **options))))

    sources = source if isinstance(source, list | tuple) else [source]
    paths = [Path(item).expanduser().resolve() for item in sources if isinstance(item, str | Path) and item]
    if len(paths) < len(sources) or not all(path.exists() for path in paths):
        return read()
    try:
        name = hashlib.sha256(json.dumps([__version__, paths, options], default=str).encode()).hexdigest()[:16]
        home = cached_assets_path("hfselftrain", "indexes", name)
        folder = home / _content_digest(paths, Selection(options.get("include") or (), options.get("exclude") or ()))
        if folder.is_dir():
            return Library(Dataset.load_from_disk(folder / "passages"), WordIndex.load(folder / "words"))
    except (OSError, ValueError) as error:
        logger.warning("The index is not cached: %s", error)
        return read()
    library = read()
    try:
        for stale in home.iterdir():
            shutil.rmtree(stale)
        partial = Path(tempfile.mkdtemp(dir=home))
        library.passages.save_to_disk(partial / "passages")
        library.index.save(partial / "words")
        partial.rename(folder)
    except OSError as error:
        logger.warning("The index is not cached: %s", error)
    return library


def _content_digest(paths: Sequence[Path], selection: Selection) -> str:
    """Of the bytes: an edit may leave a file's size and time as they were."""
    digest = hashlib.sha256()
    for path in paths:
        for file in selection.files(path, FILE_READERS) if path.is_dir() else [path]:
            with file.open("rb") as content:
                digest.update(bytes(file) + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]
