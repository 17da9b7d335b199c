"""Passages with their vectors and their BM25 index. The search is exact."""

import json
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from datasets import Dataset

from ..backends.embedder import Embedder
from ..data.corpus import each_once, passage_key
from ..data.schema import Example, iter_rows, text_key, to_dataset
from ..data.splits import column
from ..errors import UsageError
from ..runs.formats import read_object
from ..text.bm25 import BM25
from .fusion import Fusion, standardised
from .index import Index

logger = logging.getLogger(__name__)

INDEX_FILE, INDEX_FORMAT = "index.json", 1
QUESTIONS_AT_ONCE = 64


class Scores(NamedTuple):
    """Of one question, each (scorers, passages): the embedders, then BM25."""

    raw: np.ndarray  # cosines, and BM25's share of its ceiling: comparable between questions
    standard: np.ndarray  # comparable between scorers


class FusedIndex(Index):
    """Its entries are the passages under their headings, then an FAQ's questions, each of which stands for its answer.

    With no embedders it is BM25 alone, as `Reader.search` has it.
    """

    def __init__(
        self,
        passages: Dataset,
        words: BM25,
        embedders: Sequence[Embedder] = (),
        vectors: Sequence[np.ndarray] = (),
        questions: Sequence[tuple[str, int]] = (),
    ) -> None:
        super().__init__(passages, words)
        self.embedders, self.vectors = embedders, vectors  # (entries, size) for each
        self.questions = questions  # each with its passage's place
        self.fusion = Fusion.even(len(embedders), 1.0)  # its retriever sets this

    @classmethod
    def build(
        cls,
        passages: Iterable[Example],
        questions: Iterable[tuple[str, str]],
        embedders: Sequence[Embedder],
        earlier: "FusedIndex | None" = None,
    ) -> Self:
        """`questions` come with their answers' keys. Entries that `earlier` has are not embedded again."""
        distinct = each_once(passages)
        places = {key: place for place, key in enumerate(sorted(distinct))}  # hashes, so no file's order decides a tie
        dataset = to_dataset(distinct[key] for key in places)
        asked = sorted({(question, places[key]) for question, key in questions if key in places})
        entries = _entries(dataset, asked)
        known = (
            {}
            if earlier is None
            else {text: at for at, text in enumerate(_entries(earlier.passages, earlier.questions))}
        )
        is_new = np.array([text not in known for text in entries])
        if is_new.sum() > QUESTIONS_AT_ONCE:
            logger.info("Embedding %d passages.", is_new.sum())
        vectors = []
        for number, embedder in enumerate(embedders):
            fresh = embedder.embed_passages([text for text in entries if text not in known])
            if earlier is not None:
                matrix = earlier.vectors[number][[known.get(text, 0) for text in entries]]
                matrix[is_new] = fresh
            vectors.append(fresh if earlier is None else matrix)
        return cls(dataset, BM25(entries, stemmed=True), embedders, vectors, asked)

    def including(self, passages: Sequence[Example]) -> "FusedIndex":
        keys = set(self.keys)
        if not (missing := [row for row in passages if passage_key(row["context"]) not in keys]):
            return self
        if self.embedders:
            questions = [(question, self.keys[place]) for question, place in self.questions]
            larger = FusedIndex.build(chain(iter_rows(self.passages), missing), questions, self.embedders, self)
        else:
            larger = FusedIndex.of_answers(chain(iter_rows(self.passages), missing))
        larger.fusion = self.fusion
        return larger

    def score(self, questions: Sequence[str], held_out: Collection[str] = ()) -> Iterator[Scores]:
        """`held_out` are questions whose own entries must not count, as they are being scored."""
        count, hidden = len(self.passages), set(map(text_key, held_out))
        usable = [at for at, (text, _) in enumerate(self.questions) if not hidden or text_key(text) not in hidden]
        owners = np.array([self.questions[at][1] for at in usable], dtype=int)
        answered, starts = np.unique(np.sort(owners), return_index=True)
        by_owner = count + np.array(usable, dtype=int)[np.argsort(owners, kind="stable")]
        for start in range(0, len(questions), QUESTIONS_AT_ONCE):
            block = questions[start : start + QUESTIONS_AT_ONCE]
            pairs = zip(self.embedders, self.vectors, strict=True)
            cosines = [_products(embedder.embed_questions(block), matrix) for embedder, matrix in pairs]
            for number, question in enumerate(block):
                lexical = self.words.scores(question) / np.float32(self.words.ceiling(question))
                entries = np.stack([*(own[number] for own in cosines), lexical])  # (scorers, entries)
                raw = ranked = entries[:, :count]
                if usable:
                    # The mean, as the higher of the two would favour rows that have a question over other passages.
                    closest = np.maximum.reduceat(entries[:, by_owner], starts, axis=1)
                    raw, ranked = raw.copy(), raw.copy()
                    raw[:, answered] = np.maximum(raw[:, answered], closest)
                    ranked[:, answered] = (ranked[:, answered] + closest) / 2
                yield Scores(raw, standardised(ranked))

    def save(self, folder: Path) -> None:
        super().save(folder)
        for number, matrix in enumerate(self.vectors):
            np.save(folder / f"vectors-{number}.npy", matrix)
        about = {"embedders": [embedder.fingerprint for embedder in self.embedders], "questions": self.questions}
        (folder / INDEX_FILE).write_text(json.dumps({"format": INDEX_FORMAT, **about}), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, embedders: Sequence[Embedder]) -> Self:
        """The vectors are memory-mapped."""
        about = read_object(folder / INDEX_FILE, INDEX_FORMAT)
        if len(about["embedders"]) != len(embedders):
            raise UsageError(f"'{folder}' was made by another retriever; give the documents, to index them again")
        try:
            passages, words = Dataset.load_from_disk(folder / "passages"), BM25.load(folder / "words", bool(embedders))
            # Mapped copy-on-write, which torch needs; nothing writes to them.
            vectors = [np.load(folder / f"vectors-{number}.npy", mmap_mode="c") for number in range(len(embedders))]
        except Exception as error:  # the libraries raise errors of any kind
            raise UsageError(f"'{folder}' is damaged; give the documents, or the run's own command again") from error
        return cls(passages, words, embedders, vectors, [tuple(pair) for pair in about["questions"]])


def _entries(passages: Dataset, questions: Sequence[tuple[str, int]]) -> list[str]:
    titled = map(under_title, column(passages, "title"), column(passages, "context"))
    return [*titled, *(question for question, _ in questions)]


def under_title(title: str, text: str) -> str:
    return f"{title}\n{text}" if title else text


def _products(questions: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(questions, entries). In torch, as NumPy's threads would fight with its own for the cores."""
    return (torch.from_numpy(questions) @ torch.from_numpy(matrix).T).numpy()
