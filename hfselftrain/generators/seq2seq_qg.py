"""The sequence-to-sequence LSTM in the generator's role."""

from ..data.schema import Example
from ..models import Seq2SeqQGModel
from ..tasks.base import Task
from ..text.sentences import Span
from ..text.words import split_words
from .word_level import Shown, WordLevelGenerator


class Seq2SeqQGGenerator(WordLevelGenerator):
    model_class = Seq2SeqQGModel

    def follow(self, task: Task) -> None:
        """It reads one sentence, whatever the run's task."""

    def shown(self, passage: Example, source: Span) -> Shown:
        text = source.of(passage["context"])
        return Shown(text, split_words(text)[: self.config.max_source_length], {})
