"""The answer-aware generator in the generator's role."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import get_args

from ..backends.words import WordBackend
from ..data.schema import Example, answer_spans
from ..data.splits import Corpus
from ..errors import check_choice
from ..models import AnswerAwareQGModel
from ..tasks import TASKS
from ..text.sentences import Span
from ..text.words import split_words, word_spans
from .phrases import AnswerKind, load_parser, propose_phrases
from .word_level import Shown, WordLevelGenerator


class AnswerAwareGenerator(WordLevelGenerator):
    """For `span` it asks about phrases, which spaCy finds; for the other tasks, about their whole answers."""

    model_class = AnswerAwareQGModel
    task = "span"
    proposes_answers = True

    def __init__(self, backend: WordBackend) -> None:
        super().__init__(backend)
        check_choice("generator.config.answers", self.config.answers, get_args(AnswerKind))

    @property
    def is_told_answers(self) -> bool:  # type: ignore[override]
        return TASKS[self.task].extracts

    def prepare(self, corpus: Corpus) -> None:
        if self.is_told_answers and len(corpus.unlabeled):
            load_parser()  # a missing one is reported now, not after round 0
        super().prepare(corpus)

    def propose_all(self, passages: Iterable[Example], seed: int = 0) -> Iterator[tuple[Example, list[Span]]]:
        if not self.is_told_answers:
            return super().propose_all(passages, seed)
        return propose_phrases(passages, self.config.answers, self.config.answers_per_passage, seed)

    def labelled_sources(self, row: Example) -> list[Span]:
        return answer_spans(row)[:1] if self.is_told_answers else super().labelled_sources(row)

    def shown(self, passage: Example, source: Span) -> Shown:
        """The words around the answer, which stands in their middle where the passage allows."""
        context, size = passage["context"], self.config.max_source_length
        spans = word_spans(context)
        first = min(bisect_right(spans, source.start, key=lambda span: span.end), len(spans) - 1)
        end = max(first + 1, bisect_left(spans, source.end, key=lambda span: span.start))
        start = max(0, min(first, (first + end - size) // 2, len(spans) - size))
        places = range(start, min(len(spans), start + size))
        text = context[spans[start].start : spans[places[-1]].end]
        marks = {"answer_mask": [int(first <= place < end) for place in places]}
        return Shown(text, split_words(context)[start : start + size], marks)
