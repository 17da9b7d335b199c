"""The sequence-to-sequence LSTM in the generator's role."""

from ..data.schema import Example
from ..data.sentences import Span
from ..data.words import split_words
from ..models import Seq2SeqQGModel
from .word_level import Shown, WordLevelGenerator


class Seq2SeqQGGenerator(WordLevelGenerator):
    model_class = Seq2SeqQGModel

    def shown(self, passage: Example, source: Span) -> Shown:
        text = source.of(passage["context"])
        return Shown(text, split_words(text)[: self.config.max_source_length], {})
