"""Any supported input to one data set of examples."""

import gc
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from datasets import Dataset

from ..errors import UsageError, check_choice
from ..options import checked
from ..text.sentences import Span
from .document_labels import has_document_labels, with_passages
from .edits import is_sound
from .folders import Selection
from .grounding import ground
from .provenance import FIRST_RELEASE, KNOWN, Provenance, provenance
from .records import Origin, report_bad_rows
from .schema import FEATURES, Example, answer_spans, digest, iter_rows, pair_key, to_dataset, with_answers
from .sheets.columns import check_columns
from .sources import Source, as_list, read_source, source_name
from .splits import column, count_generated, distinct_passages

logger = logging.getLogger(__name__)


ARGUMENTS = {"include": list[str], "exclude": list[str], "columns": dict | None, "split": str, "skip_bad_rows": bool}


@contextmanager
def _collecting_only_new_objects() -> Iterator[None]:
    """Reading sets off full collections, and with torch imported each would take a second."""
    is_ours = not gc.get_freeze_count()
    if is_ours:
        gc.freeze()
    try:
        yield
    finally:
        if is_ours:
            gc.unfreeze()


@_collecting_only_new_objects()
def load_examples(
    source: Source,
    split: str = "train",
    *,
    columns: Mapping[str, str] | None = None,
    documents: Source | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    skip_bad_rows: bool = False,
    label: str | None = None,
) -> Dataset:
    """Read labelled questions or plain text into the example format.

    What is skipped or repaired is logged.

    Args:
        source: A file (plain or compressed), a URL, a folder, a Hub data set written as
            `NAMESPACE/NAME[:CONFIG][:SPLIT]`, a `Dataset`, `DatasetDict` or `DataFrame`, a list of rows as
            dictionaries, or any iterable of these.
        split: For a `DatasetDict`, and a Hub data set whose name gives none.
        columns: A table's own names, as in `{"question": "Frage"}`.
        documents: The text in which to find answers that have no context.
        include: Patterns, as in .gitignore, for the files of a folder that are read.
        exclude: Patterns for those that are not.
        skip_bad_rows: Log and count bad rows, where they would be refused.
        label: `document` takes a question's document as its label, also where the table has answers.

    Returns:
        One row for each question, or for each passage that has none.

    Example:
        >>> load_examples("docs/", include=["*.md"])[0]["document"]
        'yard.md'
    """
    patterns = {"include": include, "exclude": exclude}
    patterns = {key: [value] if isinstance(value, str) else value for key, value in patterns.items()}
    checked({**patterns, "columns": columns, "split": split, "skip_bad_rows": skip_bad_rows}, ARGUMENTS, "")
    options: dict[str, Any] = {**patterns, "columns": columns, "skip_bad_rows": skip_bad_rows, "label": label}
    check_choice("label", label or "answer", ("answer", "document"))
    sources = as_list(source)
    if documents is not None:
        documents = as_list(documents)
        dataset = load_examples(sources, split, columns=columns, skip_bad_rows=skip_bad_rows, label=label)
        text = load_examples(documents, **{key: value for key, value in options.items() if key != "label"})
        is_linked = has_document_labels(dataset)
        grounded = with_passages(dataset, distinct_passages(text)) if is_linked else ground(dataset, text)
        KNOWN[grounded] = replace(
            provenance(grounded), read_again=partial(load_examples, sources, split, documents=documents, **options)
        )
        return grounded
    if len(sources) == 1 and isinstance(given := sources[0], Dataset):
        if FIRST_RELEASE.get() and (read_again := provenance(given).read_again):
            return read_again()
        if _are_examples(given):
            return given
    check_columns(columns or {})
    name = ", ".join(map(source_name, sources))
    origin = Origin("", columns=columns or {}, by_document=label == "document", first_release=FIRST_RELEASE.get())
    selection = Selection(**patterns)
    dataset = _merged((row for item in sources for row in read_source(item, split, origin, selection)), origin)
    for fault in origin.bad_files:
        logger.warning("Skipped a file: %s", fault)
    report_bad_rows(origin.bad_rows, skip_bad_rows)
    for note, count in (+origin.notes).items():
        logger.warning("%s: %s: %d", name, note, count)
    if not len(dataset):
        raise UsageError(f"{name or 'the list of sources'} holds no questions and no text that can be read")
    is_stored = all(isinstance(item, str | os.PathLike) for item in sources)
    again = partial(load_examples, sources, split, **options) if is_stored and not origin.first_release else None
    KNOWN[dataset] = Provenance(len(origin.bad_files), len(origin.bad_rows), skip_bad_rows, again)
    return dataset


def _are_examples(dataset: Dataset) -> bool:
    """Whether it is in the example format as it stands. One that a user has edited is checked again."""
    if dataset.format["type"] is not None or any(dataset.features.get(name) != kind for name, kind in FEATURES.items()):
        return False
    return dataset in KNOWN or (
        all(map(is_sound, iter_rows(dataset))) and len(set(column(dataset, "id"))) == len(dataset)
    )


def _merged(rows: Iterable[Example], origin: Origin) -> Dataset:
    """A question that is asked twice about a passage is one, with both rows' answers, unless the file gives it ids."""
    notes, ids = origin.notes, dict[tuple[str, str], str]()
    homes: dict[str, dict[str, None]] = defaultdict(dict)  # the documents that repeat a passage, by its id
    later: dict[str, list[Span]] = defaultdict(list)  # the answers of repeats, by the first row's id

    def firsts() -> Iterator[Example]:
        for row in rows:
            if row["id"] != digest(row["passage_id"], row["question"]):
                yield row
            elif (key := pair_key(row)) in ids:
                later[ids[key]] += answer_spans(row)
                notes["repeated questions, merged"] += 1
            else:
                ids[key] = row["id"]
                yield row

    def whole(row: Example) -> Example:
        more = later.get(row["id"])
        if others := [name for name in homes.get(row["id"], ()) if name != row["document"]]:
            row["also_in"] = list(dict.fromkeys([*(row.get("also_in") or ()), *others]))
        return with_answers(row, list(dict.fromkeys(answer_spans(row) + more))) if more else row

    dataset = to_dataset(_with_unique_ids(firsts(), notes, homes))
    if origin.first_release:
        homes.clear()
    return to_dataset(map(whole, iter_rows(dataset))) if later or homes else dataset


def _with_unique_ids(
    rows: Iterable[Example], notes: Counter[str], homes: Mapping[str, dict[str, None]]
) -> Iterator[Example]:
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for row in rows:
        given = row["id"]
        if given in taken:
            if given == row["passage_id"]:
                notes["repeated passages, kept once"] += 1
                homes[given].update(dict.fromkeys([row["document"], *(row.get("also_in") or ())]))
                continue
            notes["repeated ids, made unique with a suffix such as #2"] += 1
        while row["id"] in taken:
            repeats[given] += 1
            row["id"] = f"{given}#{repeats[given] + 1}"
        taken.add(row["id"])
        yield row


def load_labels(source: Source) -> Dataset:
    """Examples to score a model on."""
    examples = load_examples(source, split="test")
    if generated := count_generated(examples):
        logger.warning(
            "%d of these questions are generated. They flatter the models that asked and answered them.", generated
        )
    return examples
