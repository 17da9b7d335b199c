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
from ..data.folders import Selection
from ..data.loading import FILE_READERS, Source, as_list, load_examples
from ..data.schema import digest, iter_rows
from ..tasks.base import Task
from ..text.bm25 import BM25
from .index import Index

logger = logging.getLogger(__name__)


def open_index(source: Source | Sequence[Source], task: Task, **options: Any) -> Index:
    """`options` are those of `load_examples`. Local files are cached, until one of them changes."""

    def read() -> Index:
        passages = task.passages(load_examples(source, **options))
        return Index.of_answers(iter_rows(passages)) if task.searches else Index.of_documents(passages)

    sources = as_list(source)
    paths = [Path(item).expanduser().resolve() for item in sources if isinstance(item, str | Path) and item]
    if len(paths) < len(sources) or not all(path.exists() for path in paths):
        return read()
    try:
        name = digest(json.dumps([__version__, task.searches, paths, options], default=str))
        home = cached_assets_path("hfselftrain", "indexes", name)
        folder = home / _content_digest(paths, Selection(options.get("include") or (), options.get("exclude") or ()))
        if folder.is_dir():
            return Index(Dataset.load_from_disk(folder / "passages"), BM25.load(folder / "words"))
    except (OSError, ValueError) as error:
        logger.warning("The index is not cached: %s", error)
        return read()
    index = read()
    try:
        for stale in home.iterdir():
            shutil.rmtree(stale)
        partial = Path(tempfile.mkdtemp(dir=home))
        index.passages.save_to_disk(partial / "passages")
        index.words.save(partial / "words")
        partial.rename(folder)
    except OSError as error:
        logger.warning("The index is not cached: %s", error)
    return index


def _content_digest(paths: Sequence[Path], selection: Selection) -> str:
    """Of the bytes: an edit may leave a file's size and time as they were."""
    hashed = hashlib.sha256()
    for path in paths:
        for file in selection.files(path, FILE_READERS) if path.is_dir() else [path]:
            with file.open("rb") as content:
                hashed.update(bytes(file) + hashlib.file_digest(content, "sha256").digest())
    return hashed.hexdigest()[:16]
