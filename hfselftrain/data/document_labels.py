"""Questions whose label is the link or path of the document that answers them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from urllib.parse import unquote

import numpy as np
from datasets import Dataset
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

from ..errors import UsageError
from ..text.bm25 import BM25
from ..text.sentences import Span
from .corpus import documents_of
from .provenance import derived, provenance
from .records import report_bad_rows
from .schema import Example, iter_rows, make_example, names_of, normalise, to_dataset
from .splits import column

EXTENSIONS = re.compile(r"(?:\.(?:mdx?|markdown|[sx]?html?|php|aspx?|txt|rst|pdf|docx?|pptx?|ipynb|gz|xz|bz2))+$")
FOLDER_PAGES = ("index", "_index", "readme")  # a site shows these at their folder's address
NAMED_DOCUMENTS = 3


def has_document_labels(examples: Dataset) -> bool:
    return "relevant_documents" in examples.column_names


def with_passages(examples: Dataset, passages: Dataset | None) -> Dataset:
    """Match each label to a document. A row gets, to train on, the passage of those that is most like its question."""
    if not has_document_labels(examples) or "unplaced" not in examples.column_names:
        return examples
    if passages is None:
        place = next(filter(None, column(examples, "unplaced")))
        raise UsageError(f"{place}: the labels name documents, so give those as data.unlabeled or --documents")
    corpus, places = list(iter_rows(passages)), defaultdict[str, list[int]](list)
    for number, passage in enumerate(corpus):
        for name in documents_of(passage):
            places[name].append(number)
    names, rows, faults = DocumentNames(places), [], []
    words = BM25([f"{passage['title']} {passage['context']}" for passage in corpus], stemmed=True)
    for row in iter_rows(examples):
        if row["relevant_documents"] is None or not row["unplaced"]:
            rows.append(row)
            continue
        found = {label: names.matches(label) for label in row["relevant_documents"]}
        if bad := [names.fault(label, matches) for label, matches in found.items() if len(matches) != 1]:
            faults.append(f"{row['unplaced']}: {'; '.join(bad)}")
            continue
        relevant = list(dict.fromkeys(matches[0] for matches in found.values()))
        among = np.array([number for name in relevant for number in places[name]] or range(len(corpus)))
        rows.append(_placed(row, corpus[among[words.scores(row["question"])[among].argmax()]], relevant))
    report_bad_rows(faults, provenance(examples).skip_bad_rows)
    return derived(to_dataset(rows), examples, skipped_rows=len(faults))


def _placed(row: Example, passage: Example, relevant: list[str]) -> Example:
    """With no relevant document, the passage is one that does not answer."""
    whole = [Span(0, len(passage["context"]))]
    answers, names = whole if relevant else [], {"id": row["id"], **names_of(passage)}
    placed = make_example(passage["context"], row["question"], answers, **names, candidates=whole)
    return {**placed, "relevant_documents": relevant}


def path_parts(label: str) -> tuple[str, ...]:
    """Without case, scheme, host, query, fragment and extension."""
    path = re.split(r"[?#]", re.sub(r"^[a-zA-Z][\w+.-]*://[^/]*", "", label.strip()))[0]
    return _parts(unquote(path))


def _parts(path: str) -> tuple[str, ...]:
    folded = unicodedata.normalize("NFC", path).casefold()
    parts = [part.strip() for part in re.split(r"[/\\]", folded) if part.strip(". ")] or [""]
    parts[-1] = EXTENSIONS.sub("", parts[-1])
    return tuple(parts[:-1] if parts[-1] in FOLDER_PAGES and parts[:-1] else parts)


class DocumentNames:
    def __init__(self, names: Collection[str]) -> None:
        self.parts = {name: path_parts(name) if "://" in name else _parts(name) for name in names}
        self.folders = {folder for parts in self.parts.values() for folder in parts[:-1]}
        self.by_last: dict[str, list[str]] = defaultdict(list)
        for name, parts in self.parts.items():
            self.by_last[parts[-1]].append(name)

    def matches(self, label: str) -> list[str]:
        """The documents that fit it best. One is a match."""
        if label in self.parts:
            return [label]
        return self._fitting(_parts(label)) or self._fitting(path_parts(label))  # a file's own name may hold # or %

    def fault(self, label: str, matches: Iterable[str]) -> str:
        if several := list(matches):
            return f"{label!r} could be any of {len(several)} documents: {', '.join(several[:NAMED_DOCUMENTS])}"
        choices = {name: normalise("".join(parts[-2:])) for name, parts in self.parts.items()}
        nearest = process.extract(normalise("".join(path_parts(label)[-2:])), choices, limit=NAMED_DOCUMENTS)
        return f"{label!r} is no document's name; the nearest are {', '.join(name for _, _, name in nearest)}"

    def _fitting(self, wanted: tuple[str, ...]) -> list[str]:
        fits: dict[str, tuple[int, bool]] = {}
        for name in self.by_last.get(wanted[-1], ()):
            parts = self.parts[name]
            # billing/setup is not account/setup.md, if there is a folder named billing.
            is_elsewhere = any(folder in self.folders and folder not in parts for folder in wanted[-2:-1])
            if not is_elsewhere:
                fits[name] = LCSseq.similarity(wanted, parts), wanted[-len(parts) :] == parts
        best = max(fits.values(), default=None)
        return [name for name, fit in fits.items() if fit == best]
