"""Generators with no weights: what they share, and the simplest three."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ...backends.base import read_saved_json
from ...data.schema import Example, answer_sentences, iter_rows
from ...data.splits import Corpus
from ...errors import UsageError
from ...options import Options
from ...roles.loading import ModelSpec
from ...tasks import TASKS
from ...text.sentences import Span
from ...text.words import split_words
from ..base import Draft, Generator
from ..phrases import NOUN_PHRASES, AnswerKind, load_parser, propose_phrases

LEARNED_FILE = "learned.json"


class RuleGenerator(Generator):
    """One that needs labels sets `is_trained` to false, and gives `learn`."""

    rule: ClassVar[str]
    config_class: ClassVar[type[Options]] = Options
    learned: Any = None  # what `learn` gave

    def __init__(self, config: Options | None = None) -> None:
        self.source = self.rule
        self.config: Any = config or self.config_class()

    def learn(self, pairs: Sequence[tuple[str, str]]) -> Any:
        """What it takes from the labelled (sentence, question) pairs, as JSON."""

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        spec.refuse("decoding")
        generator = cls(spec.options(cls.config_class))
        if spec.location is not None:
            generator.learned = read_saved_json(spec.location, LEARNED_FILE)
            generator.source, generator.is_trained = spec.location, True
        return generator

    def prepare(self, corpus: Corpus) -> None:
        if self.learned is None and self.trainable and len(corpus.train):
            rows = iter_rows(corpus.train)
            pairs = [(span.of(row["context"]), row["question"]) for row in rows for span in answer_sentences(row)]
            self.learned, self.is_trained = self.learn(pairs), True

    def check_trained(self) -> None:
        if not self.is_trained:
            raise UsageError(f"'{self.rule}' asks from labelled questions; train it, then name its run folder")

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "config": dict(self.config.given)}

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "rule": self.rule, "config": self.config.given}

    def save_pretrained(self, folder: str | Path) -> None:
        super().save_pretrained(folder)
        (Path(folder) / LEARNED_FILE).write_text(json.dumps(self.learned, ensure_ascii=False), encoding="utf-8")


@dataclass
class ClozeConfig(Options):
    window: int = 5
    answers: AnswerKind = NOUN_PHRASES
    answers_per_passage: int = 5


class ClozeGenerator(RuleGenerator):
    """Lu's naive augmentation: the question is the `window` words on each side of a phrase."""

    rule = "cloze"
    task = "span"
    proposes_answers = is_told_answers = True
    config_class = ClozeConfig

    def prepare(self, corpus: Corpus) -> None:
        if len(corpus.unlabeled):
            load_parser()  # a missing one is reported now, not after round 0

    def propose_all(self, passages: Iterable[Example], seed: int = 0) -> Iterator[tuple[Example, list[Span]]]:
        return propose_phrases(passages, self.config.answers, self.config.answers_per_passage, seed)

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        drafts, size = [], self.config.window
        for passage, source in zip(passages, sources, strict=True):
            context = passage["context"]
            before, after = (
                [word for word in part.split() if any(map(str.isalnum, word))]
                for part in (context[: source.start], context[source.end :])
            )
            answer = TASKS[self.task].answer_at(passage, source)
            drafts.append([Draft(" ".join([*before[-size:], *after[:size]]), answer)])
        return drafts


class DirectInGenerator(RuleGenerator):
    """The longest part of the sentence between two punctuation marks, as in Du, Shao and Cardie (2017)."""

    rule = "direct-in"

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        drafts = []
        for passage, source in zip(passages, sources, strict=True):
            parts = re.split(r"[?!,.;]+(?=\s|\Z)", source.of(passage["context"]))
            longest = sorted(filter(None, map(str.split, parts)), key=len, reverse=True)
            drafts.append([Draft(f"{' '.join(words)}?", source) for words in longest[:count]])
        return drafts


class RetrievingGenerator(RuleGenerator):
    """The labelled question that is the fewest word edits from the sentence, after Rush et al. (2015)."""

    rule = "ir"
    is_trained = False

    def learn(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        return list(dict.fromkeys(" ".join(question.split()) for _, question in pairs))

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        self.check_trained()
        if not hasattr(self, "_questions"):
            self._letters: dict[str, str] = {}  # one a word: strings compare many times faster than lists
            self._questions = list(map(self._spelled, self.learned))
        drafts = []
        for passage, source in zip(passages, sources, strict=True):
            sentence = "".join(self._letters.get(word, "\0") for word in split_words(source.of(passage["context"])))
            nearest = process.extract(sentence, self._questions, scorer=Levenshtein.distance, limit=count)
            drafts.append([Draft(self.learned[place], source) for _, _, place in nearest])
        return drafts

    def _spelled(self, text: str) -> str:
        return "".join(self._letters.setdefault(word, chr(1 + len(self._letters))) for word in split_words(text))
