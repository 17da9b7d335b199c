"""Questions that came without a context: finding their short answers in the documents."""

import logging
import re
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

import numpy as np
from datasets import Dataset

from ..errors import UsageError
from ..text.bm25 import BM25, TERM, terms
from ..text.offsets import folded, occurrences
from ..text.sentences import Span
from .document_labels import has_document_labels
from .provenance import derived, provenance
from .records import report_bad_rows
from .schema import Example, candidate_spans, iter_rows, make_example, names_of, normalise, to_dataset
from .splits import column, distinct_passages, draw_over_passages

logger = logging.getLogger(__name__)

LONGEST_SPAN = 300  # in letters


def are_spans(questions: Dataset, documents: Dataset | None) -> bool:
    """False for an FAQ: most rows came without a context, and their answers are not short parts of the documents."""
    if has_document_labels(questions):
        return False
    if "unplaced" not in questions.column_names:
        return True
    text = "" if documents is None else " ".join(map(normalise, column(distinct_passages(documents), "context")))
    whole = set() if documents is None else set(text.split())
    sample = list(iter_rows(draw_over_passages(questions, 200, seed=0)))
    keys = [normalise(row["answers"]["text"][0]) for row in sample if row["unplaced"]]
    return sum(len(key) > LONGEST_SPAN or key in whole or key not in text for key in keys) <= len(sample) / 2


def ground(questions: Dataset, documents: Dataset | None) -> Dataset:
    """Give each such question the passage that holds its answer; of several, the one most like the question."""
    if has_document_labels(questions):
        raise UsageError("the labels name whole documents, which only the task `passage` can learn and score")
    if "unplaced" not in questions.column_names:
        return questions
    if documents is None:
        place = next(filter(None, column(questions, "unplaced")))
        raise UsageError(f"{place}: there is no context, so give the text as data.unlabeled or --documents")
    finder, rows, faults, several = _Finder(list(iter_rows(distinct_passages(documents)))), [], [], 0
    for row in iter_rows(questions):
        if not (place := row.pop("unplaced")):
            rows.append(row)
            continue
        found, is_like = finder.holders(row)
        if not found:
            faults.append(f"{place}: the answer {row['context']!r:.80} is in none of the documents as it is written")
        elif not is_like:
            faults.append(f"{place}: {row['context']!r:.80} is in several passages, and none is like the question")
        else:
            rows.append(found[0])
            several += len(found) > 1
    report_bad_rows(faults, provenance(questions).skip_bad_rows)
    if several:
        logger.warning("Answers found in several passages, placed in the one most like the question: %d", several)
    return derived(to_dataset(rows), questions, skipped_rows=len(faults))


class _Finder:
    def __init__(self, passages: list[Example]) -> None:
        self.passages = passages
        self.index = BM25([f"{passage['title']} {passage['context']}" for passage in passages])
        self.postings: dict[str, list[int]] = defaultdict(list)
        for place, passage in enumerate(passages):
            for word in set(TERM.findall(passage["context"].casefold())):
                self.postings[word].append(place)

    @cached_property
    def keys(self) -> list[str]:
        return [folded(passage["context"]) for passage in self.passages]

    def holders(self, row: Example) -> tuple[list[Example], bool]:
        """The row in the one or two likeliest passages that hold its answer, and whether the first stands out."""
        texts = row["answers"]["text"]
        words = (TERM.findall(text.casefold()) for text in texts)
        rarest = (min((self.postings.get(word, []) for word in own), key=len, default=[]) for own in words)
        found, is_like = self._among(row, {place for places in rarest for place in places})
        if found:
            return found, is_like
        wanted = list(map(folded, texts))  # its words may be spelled otherwise, so all passages are read
        return self._among(row, {place for place, key in enumerate(self.keys) if any(part in key for part in wanted)})

    def _among(self, row: Example, places: set[int]) -> tuple[list[Example], bool]:
        order = np.array(sorted(places), dtype=int)
        scores = self.index.scores(row["question"])[order] if len(order) > 1 else np.ones(len(order))
        ranked = np.argsort(-scores, kind="stable")
        holders = ((scores[at], placed) for at in ranked if (placed := _placed(row, self.passages[order[at]])))
        found = list(islice(holders, 2))
        return [placed for _, placed in found], len(found) < 2 or found[0][0] > 0


def _placed(row: Example, passage: Example) -> Example | None:
    context, sentences, asked = passage["context"], candidate_spans(passage), set(terms(row["question"]))

    def likeness(span: Span) -> int:
        return max(
            (len(asked.intersection(terms(one.of(context)))) for one in sentences if one.overlaps(span)), default=0
        )

    found = (occurrences(text, context, Span(0, len(context))) for text in row["answers"]["text"])
    answers = [max(spans, key=likeness) for spans in found if spans]
    names = {"id": row["id"], **names_of(passage)}
    return (
        make_example(context, row["question"], answers, **names, candidates=sentences, pooled=False)
        if answers
        else None
    )


def refuse_paths_as_answers(questions: Dataset, documents: Dataset | None) -> None:
    """Learned as text, a file's name would teach nothing."""
    names = set() if documents is None else {PurePosixPath(name).name for name in column(documents, "document")}
    answers = [text for answers in column(questions, "answers") for text in answers["text"]]
    paths = [text for text in answers if re.fullmatch(r"https?://\S+", text) or re.split(r"[/\\]", text)[-1] in names]
    if len(paths) > len(answers) / 2:
        raise UsageError(
            f"most answers are paths or links, such as {paths[0]!r:.80}; give the text that answers, "
            "or name that column `document`"
        )
