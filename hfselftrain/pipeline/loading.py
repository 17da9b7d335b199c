"""A run, or the default models, to a pipeline."""

import os
from dataclasses import replace
from typing import Any

from ..data.sources import Source
from ..errors import UsageError
from ..options import checked_arguments
from ..readers.loading import load_reader, reader_task
from ..retrieval.cache import open_index
from ..retrieval.retriever import LEXICAL, load_retriever
from ..roles.loading import is_pretrained
from ..runs.layout import Run
from ..tasks import PASSAGE, find_task
from .confidence import Calibrator
from .search import Pipeline


def has_retriever(model: str | os.PathLike[str]) -> bool:
    return is_pretrained(model) or Run(model).role("retriever").is_dir()


@checked_arguments
def load_pipeline(
    model: str | os.PathLike[str], documents: Source | None = None, *, task: str | None = None, **reading: Any
) -> Pipeline:
    """Load a whole search.

    Args:
        model: A run folder, or `pretrained` for the default models as they are. Any other reader comes with BM25.
        documents: The text to search, in place of the run's index. The index of local files is cached.
        task: What an answer is. By default the run's task, or `passage` for `pretrained`.
        reading: `columns`, `include`, `exclude` and `skip_bad_rows`, as for `load_examples`.

    Returns:
        The pipeline, with its models loaded.

    Example:
        >>> load_pipeline("runs/handbook", documents="docs/").search("Who left?")[0]["document"]
        'yard.md'
    """
    run = Run(model)
    if documents is None and not run.index.is_dir():
        raise UsageError(f"'{model}' carries no index, so give the documents to search")
    own = PASSAGE.name if is_pretrained(model) else str(reader_task(model))
    wanted, retriever = find_task(task or own), load_retriever(model if has_retriever(model) else LEXICAL)
    if wanted.name != own:  # its weight was chosen for another head
        retriever.fusion = replace(retriever.fusion, reader=None)
    index = (
        retriever.open_index(run.index) if documents is None else open_index(documents, wanted, retriever, **reading)
    )
    calibrator = Calibrator.load(run.index) if run.index.is_dir() and wanted.name == own else None
    if calibrator is not None and len(calibrator.weights) != len(retriever.embedders) + 2:
        raise UsageError(f"'{model}' has lost its retriever; give the run's own command again to repair it")
    return Pipeline(index, load_reader(model, wanted.name), calibrator)
