"""The whole search: the index's shortlist, read and put in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from datasets import Dataset

from ..data.loading import load_labels
from ..data.schema import Example, candidate_spans, make_example
from ..data.sources import Source
from ..metrics.base import Evaluation
from ..metrics.retrieval import score_retrieval
from ..options import checked_arguments
from ..readers.base import Answer, Reader, Reading, answer_row, check_texts, search_rows
from ..retrieval.fused import FusedIndex, Scores, under_title
from ..retrieval.fusion import Fusion
from ..retrieval.scoring import DEPTH, evaluate_fusions, labelled_questions
from ..tasks import TASKS
from ..text.bm25 import best_places
from ..text.sentences import Span
from .answers import widened
from .confidence import CONFIDENT, Calibrator

SHORTLIST = 10  # the embedders leave little for a reader to find below this
QUESTIONS_AT_ONCE = 32
USUAL_OVERLAP = 0.4  # BM25's best share of its ceiling, for a question that uses the documents' own words
FAQ_SHARE = 1 / 3  # of the passages; from there an index is taken for an FAQ


@dataclass
class Found:
    """The passages that the index ranks first for a question. The first of them, its shortlist, have been read."""

    places: np.ndarray  # (passages,)
    fused: np.ndarray  # (passages,)
    raw: np.ndarray  # (shortlist, scorers)
    readings: list[Reading]

    @property
    def evidence(self) -> np.ndarray:
        """(shortlist, scorers and the reader), for a calibrator."""
        return np.column_stack([self.raw, [reading.relevance for reading in self.readings]])

    def scores(self, reader_weight: float | None) -> np.ndarray:
        """(passages,) The shortlist stays above the rest. With no weight, the reader alone orders it."""
        read = len(self.readings)
        if reader_weight is None:
            own = np.array([max(reading.candidate_scores) for reading in self.readings])
        else:
            # A reader beats the embedders where the question's words are in the text, and loses to them where not.
            trust = (self.raw[:, -1].max() / USUAL_OVERLAP) ** 3
            own = self.fused[:read] + reader_weight * trust * self.evidence[:, -1]
        rest = self.fused[read:].astype(float)
        return np.concatenate([own, rest - rest[:1] + own.min() - 1])

    def order(self, reader_weight: float | None) -> list[int]:
        return best_places(self.scores(reader_weight), len(self.readings)).tolist()


class Pipeline:
    """Finds passages, reads them and says how sure it is. `load_pipeline` gives one.

    Args:
        index: From `Retriever.index`.
        reader: Its task says what an answer is.
        calibrator: One that a run fitted. By default, the one that comes with the default models.

    Example:
        >>> pipeline = Pipeline(load_retriever("bm25").index("docs/"), load_reader("word-count"))
    """

    def __init__(self, index: FusedIndex, reader: Reader, calibrator: Calibrator | None = None) -> None:
        self.index, self.reader, self.task = index, reader, TASKS[reader.task]
        names = [str(embedder.source) for embedder in index.embedders]
        self.calibrator = calibrator or Calibrator.default(names, self.task, reader.source == self.task.default_reader)
        self.shortlist = reader.reranking.shortlist or (SHORTLIST if index.embedders else self.task.shortlist)

    @checked_arguments
    def search(self, question: str, limit: int = 1, shortlist: int | None = None) -> list[dict[str, Any]]:
        """Answer one question from the index.

        Args:
            question: The question.
            limit: How many hits to give.
            shortlist: How many passages to read. By default 10.

        Returns:
            The rows that `answer --question` prints, best first. They are given even where none is `confident`.

        Example:
            >>> load_pipeline("runs/handbook", documents="docs/").search("Who left?")[0]["rank"]
            1
        """
        return next(self.search_all([question], limit, shortlist))

    def search_all(
        self, questions: Sequence[str], limit: int = 1, shortlist: int | None = None
    ) -> Iterator[list[dict[str, Any]]]:
        for question in questions:
            check_texts(question, [])
        size = max(limit, shortlist or self.shortlist)
        for question, scores in zip(questions, self.index.score(questions), strict=True):
            (found,) = self.find([(question, scores, ())], self.index.fusion, size)
            yield self._rows(question, found)[:limit]

    def evaluate(self, examples: Source) -> dict[str, float]:
        """Score the order of the passages. Answers that the index lacks are added, and an FAQ's own questions hidden.

        Args:
            examples: Labelled questions, as `load_examples` takes them.

        Returns:
            MRR, recall and nDCG by name, and the `count` of questions that were scored.

        Example:
            >>> load_pipeline("runs/handbook", documents="faq.csv").evaluate("faq.csv")["count"]
            7
        """
        return self.evaluation(load_labels(examples)).metrics

    def evaluation(self, examples: Dataset) -> Evaluation:
        index, rows = labelled_questions(examples, self.index)
        pipeline = Pipeline(index, self.reader, self.calibrator)
        if self.reader_weight(index.fusion) == 0:  # so nothing need be read
            return evaluate_fusions(index, rows, [index.fusion])[index.fusion]
        return pipeline.score(rows, pipeline.find_labelled(rows, index.fusion), self.reader_weight(index.fusion))

    def score(self, rows: Sequence[Example], found: Sequence[Found], reader_weight: float | None) -> Evaluation:
        return score_retrieval(
            rows, (self.index.ranking(one.places.tolist(), one.scores(reader_weight)) for one in found)
        )

    def reader_weight(self, fusion: Fusion) -> float | None:
        if fusion.reader is not None or not self.index.embedders:
            return fusion.reader
        is_faq = len({place for _, place in self.index.questions}) >= FAQ_SHARE * len(self.index.passages)
        return 0.0 if is_faq else self.task.reader_weight  # it does not see the rows' own questions, the best evidence

    def find_labelled(
        self, rows: Sequence[Example], fusion: Fusion, hidden: Sequence[Sequence[int]] | None = None
    ) -> list[Found]:
        """`hidden` has, for each row, passages to leave out."""
        questions = [row["question"] for row in rows]
        scores = self.index.score(questions, held_out=questions)
        return list(self.find(zip(questions, scores, hidden or [()] * len(rows), strict=True), fusion, self.shortlist))

    def find(self, asked: Iterable[tuple[str, Scores, Sequence[int]]], fusion: Fusion, size: int) -> Iterator[Found]:
        stream = iter(asked)
        while block := list(islice(stream, QUESTIONS_AT_ONCE)):
            found, pairs = [], []
            for question, scores, hidden in block:
                fused = fusion.scores(scores.standard)
                fused[list(hidden)] = -np.inf
                places = best_places(fused, min(max(size, DEPTH), len(fused) - len(hidden)))
                found.append(Found(places, fused[places], scores.raw[:, places[:size]].T, []))
                pairs += [(question, self.index.passages[place]) for place in places[:size].tolist()]
            readings = iter(self._read(pairs))
            yield from (replace(one, readings=list(islice(readings, len(one.raw)))) for one in found)

    def _read(self, pairs: Sequence[tuple[str, Example]]) -> list[Reading]:
        """A passage is read under its headings, which often hold its subject. Offsets are given in its own text."""
        rows, shifts = [], []
        for question, passage in pairs:
            # A sentence reader takes each candidate alone, so a title would tell it nothing.
            is_titled = self.index.embedders and (self.task.searches or self.task.extracts)
            text = under_title(passage["title"], passage["context"]) if is_titled else passage["context"]
            shift = len(text) - len(passage["context"])
            moved = [Span(start + shift, end + shift) for start, end in candidate_spans(passage)]
            candidates = [Span(0, len(text))] if self.task.searches else moved
            rows.append(make_example(text, question, candidates=candidates, pooled=passage["pooled"]))
            shifts.append(shift)
        within = [Span(shift, len(row["context"])) for shift, row in zip(shifts, rows, strict=True)]
        readings = self.reader.read(rows, 1, within) if any(shifts) else self.reader.read(rows)
        for reading, shift in zip(readings, shifts, strict=True):
            reading.answers = [
                one._replace(start=max(0, one.start - shift), end=one.end - shift) for one in reading.answers
            ]
        return readings

    def _rows(self, question: str, found: Found) -> list[dict[str, Any]]:
        passages = [self.index.passages[place] for place in found.places[: len(found.readings)].tolist()]
        answers = []
        for passage, reading in zip(passages, found.readings, strict=True):
            span = reading.answers[0].span if reading.answers else candidate_spans(passage)[0]
            span = widened(question, passage, span) if self.task.extracts else span
            shown = replace(reading, answers=[Answer(*span, 0.0)], abstains=False)
            answers.append(answer_row({**passage, "question": question}, shown))
        rows, confidences = search_rows(answers, passages), self.calibrator(found.evidence).tolist()
        return [
            {**rows[at], "rank": rank, "confidence": confidences[at], "confident": confidences[at] >= CONFIDENT}
            for rank, at in enumerate(found.order(self.reader_weight(self.index.fusion)), 1)
        ]
