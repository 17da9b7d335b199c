"""The third role: it finds the passages that may answer a question."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from datasets import Dataset
from huggingface_hub import snapshot_download
from transformers.utils import cached_file

from ..backends.base import loading
from ..backends.embedder import Embedder
from ..data.corpus import faq_questions, passage_key
from ..data.loading import load_examples, load_labels
from ..data.schema import iter_rows, make_example, names_of, text_key
from ..data.sources import Source
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..options import Options, checked, number
from ..roles.base import Role
from ..roles.loading import (
    PRETRAINED,
    SETTINGS_FILE,
    SETTINGS_FORMAT,
    check_reachable,
    is_pretrained,
    write_role_settings,
)
from ..runs.formats import read_object
from ..runs.layout import Run, share_like_folder
from ..tasks import PASSAGE, SENTENCE
from ..tasks.base import Task
from .fused import FusedIndex
from .fusion import Fusion
from .scoring import evaluate_fusions, labelled_questions

LEXICAL = "bm25"
DEFAULT_EMBEDDERS = ("intfloat/e5-small-v2", "sentence-transformers/all-MiniLM-L6-v2")
DEFAULT_BM25_WEIGHT = 0.2


@dataclass
class RetrieverConfig(Options):
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    bm25_weight: Annotated[float, number(0, 1)] | None = None
    reader_weight: Annotated[float, number(0)] | None = None
    tune: bool = True


class Retriever(Role):
    """Embedders, fused with BM25. `load_retriever` gives one. A run does not train it, but chooses its weights.

    Args:
        embedders: With none, it is BM25 alone.
        config: Its options.
        fusion: The weights that a run chose.

    Example:
        >>> len(load_retriever("bm25").index("docs/").passages) > 0
        True
    """

    name, task, metric, trainable = "retriever", PASSAGE.name, PASSAGE.metric, False

    def __init__(self, embedders: Sequence[Embedder], config: RetrieverConfig, fusion: Fusion | None = None) -> None:
        self.embedders, self.config = embedders, config
        self.names = [str(embedder.source) for embedder in embedders]
        self.given: str | list[str] = self.names or LEXICAL  # as a recipe names it
        if fusion is None or config.bm25_weight is not None:
            bm25 = DEFAULT_BM25_WEIGHT if config.bm25_weight is None else config.bm25_weight
            fusion = Fusion.even(len(embedders), bm25 if embedders else 1.0, fusion.reader if fusion else None)
        self.fusion = fusion if config.reader_weight is None else replace(fusion, reader=config.reader_weight)

    def index(
        self,
        passages: Source,
        *,
        task: Task = SENTENCE,
        held_out: Collection[str] = (),
        earlier: FusedIndex | None = None,
    ) -> FusedIndex:
        """Index documents, under their headings, and an FAQ's answers, with their questions.

        Args:
            passages: The text, as `load_examples` takes it.
            task: BM25 alone reads titles, unless this task's answers are whole passages.
            held_out: Questions that must not be in the index.
            earlier: An index of this retriever's, whose vectors are kept for text that has not changed.

        Returns:
            The index, for a `Pipeline`.

        Example:
            >>> index = load_retriever("bm25").index("docs/")
        """
        documents = load_examples(passages)
        if not self.embedders:
            return FusedIndex.for_task(documents, task)
        hidden, pairs = set(map(text_key, held_out)), faq_questions(iter_rows(documents))
        questions = [(question, key) for question, key in pairs if question and text_key(question) not in hidden]
        answers = {key for _, key in pairs}
        rows = (  # an FAQ's answer gets its sentences, so that one index serves every task
            make_example(row["context"], **names_of(row)) if answers and passage_key(row["context"]) in answers else row
            for row in iter_rows(PASSAGE.passages(documents))
        )
        return self.adopt(FusedIndex.build(rows, questions, self.embedders, earlier))

    def open_index(self, folder: Path) -> FusedIndex:
        return self.adopt(FusedIndex.load(folder, self.embedders))

    def adopt(self, index: FusedIndex) -> FusedIndex:
        index.fusion = self.fusion
        return index

    def evaluate(self, examples: Source, *, documents: Source | FusedIndex | None = None) -> dict[str, float]:
        """Score it alone, with no reader.

        Args:
            examples: Labelled questions, as `load_examples` takes them.
            documents: The text to search, beside the questions' own answers.

        Returns:
            MRR, recall and nDCG by name, and the `count` of questions that were scored.

        Example:
            >>> load_retriever("bm25").evaluate("faq.csv")["count"]
            7
        """
        return self.evaluation(load_labels(examples), documents=documents).metrics

    def evaluation(self, dataset: Dataset, *, quick: bool = False, documents: Any = None) -> Evaluation:
        if not isinstance(documents, FusedIndex):
            documents = self.index(dataset if documents is None else documents, task=PASSAGE)
        index, rows = labelled_questions(dataset, documents)
        return evaluate_fusions(index, rows, {self.fusion})[self.fusion]

    def settings(self) -> dict[str, Any]:
        return {"model": self.given, "config": dict(self.config.given)} if self.embedders else {"model": LEXICAL}

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a sentence-transformers folder of the first embedder. The others and the weights lie within it.

        Args:
            folder: Where to write. It is made if it is not there.

        Example:
            >>> load_retriever("bm25").save_pretrained("my-retriever")
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = ["." if not number else f"embedder-{number + 1}" for number in range(len(self.embedders))]
        for path, embedder in zip(paths, self.embedders, strict=True):
            embedder.save(embedder.model, Path(folder, path))
        for weights in Path(folder).rglob("*.safetensors"):
            share_like_folder(weights)
        names = [hub_name(name) for name in self.names]
        embedders = [{"path": path, "name": name} for path, name in zip(paths, names, strict=True)]
        fusion = {"weights": self.fusion.weights, "reader_weight": self.fusion.reader}
        write_role_settings(Path(folder), {"role": self.name, "embedders": embedders, **fusion})


def hub_name(name: str) -> str:
    """A saved retriever may be published, so it holds no path."""
    return Path(name).resolve().name if os.path.exists(name) else name


def load_retriever(
    model: str | os.PathLike[str] | Sequence[str] = PRETRAINED, *, config: Mapping[str, Any] | None = None
) -> Retriever:
    """Load a retriever.

    Args:
        model: `pretrained` for the default, `bm25`, a run folder, or one or several sentence-transformers models.
            A run that saved no retriever gives BM25.
        config: Its options, as under `retriever.config` in a recipe.

    Returns:
        The retriever, on the best device at hand.

    Example:
        >>> load_retriever("runs/handbook").settings()
        {'model': 'bm25'}
    """
    given = checked({"model": model, "config": config}, {"model": str | list[str], "config": dict | None}, "")
    options = RetrieverConfig.parse(given["config"] or {}, "retriever.config.")
    names = [given["model"]] if isinstance(given["model"], str) else given["model"]
    embedders: list[Embedder] = []
    fusion = None
    for name in dict.fromkeys(names):
        places, saved = _find(name)
        embedders += [Embedder(location, own, options.precision) for location, own in places]
        if saved and len(names) == 1:
            fusion = Fusion(tuple(saved["weights"]), saved["reader_weight"])
    retriever = Retriever(embedders, options, fusion)
    retriever.given = retriever.given if names == [PRETRAINED] else names
    return retriever


def _find(name: str) -> tuple[list[tuple[str, str]], dict[str, Any]]:
    """Each embedder's location and name, and the settings that were saved with them."""
    run = Run(name)
    if is_pretrained(name):
        for location in DEFAULT_EMBEDDERS:
            check_reachable(location)
        return [(location, location) for location in DEFAULT_EMBEDDERS], {}
    folder = run.role(Retriever.name) if run.role(Retriever.name).is_dir() else run.path
    if name == LEXICAL or (folder == run.path and run.role("reader").is_dir()):
        return [], {}
    location = str(folder) if folder.is_dir() else name
    with loading(name):
        check_reachable(location)
        file = cached_file(location, SETTINGS_FILE, _raise_exceptions_for_missing_entries=False)
        if file is None:
            return [(location, name)], {}
        saved = read_object(file, SETTINGS_FORMAT)
        if saved.get("role") != Retriever.name:
            raise UsageError(f"'{name}' is a {saved.get('role')}, not a retriever")
        root = folder if folder.is_dir() else Path(snapshot_download(location))
    return [(str(root / Path(entry["path"]).name), entry["name"]) for entry in saved["embedders"]], saved
