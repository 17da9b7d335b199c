"""Generators with no weights: what they share, and the simplest three."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from transformers.utils import cached_file

from ..data.schema import Example, answer_sentences, iter_rows
from ..data.sentences import Span
from ..data.words import split_words
from ..errors import UsageError
from ..roles.base import Corpus
from ..roles.options import check_options
from ..roles.storage import loading
from .base import Draft, Generator
from .phrases import NOUN_PHRASES, check_answer_kind, load_parser, propose_phrases

LEARNED_FILE = "learned.json"


class RuleGenerator(Generator):
    """One that needs labels sets `is_trained` to false, and gives `learn`."""

    rule: ClassVar[str]
    default_options: ClassVar[Mapping[str, Any]] = {}
    learned: Any = None  # what `learn` gave

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        self.source, self.given = self.rule, dict(config or {})
        check_options(self.given, self.default_options, "generator.config.")
        self.options = {**self.default_options, **self.given}

    def learn(self, pairs: Sequence[tuple[str, str]]) -> Any:
        """What it takes from the labelled (sentence, question) pairs, as JSON."""

    def load_learned(self, location: str) -> None:
        with loading(location):
            self.learned = json.loads(Path(str(cached_file(location, LEARNED_FILE))).read_text(encoding="utf-8"))
        self.source, self.is_trained = location, True

    def prepare(self, corpus: Corpus) -> None:
        self.task = corpus.task if self.proposes_answers or corpus.task != "span" else "sentence"
        if self.learned is None and self.trainable and len(corpus.train):
            rows = iter_rows(corpus.train)
            pairs = [(span.of(row["context"]), row["question"]) for row in rows for span in answer_sentences(row)]
            self.learned, self.is_trained = self.learn(pairs), True

    def check_trained(self) -> None:
        if not self.is_trained:
            raise UsageError(f"'{self.rule}' asks from labelled questions; train it, then name its run folder")

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "config": dict(self.given)}

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "rule": self.rule, "config": self.given}

    def save_pretrained(self, folder: str | Path) -> None:
        super().save_pretrained(folder)
        (Path(folder) / LEARNED_FILE).write_text(json.dumps(self.learned, ensure_ascii=False), encoding="utf-8")


class ClozeGenerator(RuleGenerator):
    """Lu's naive augmentation: the question is the `window` words on each side of a phrase."""

    rule = "cloze"
    task = "span"
    proposes_answers = is_told_answers = True
    default_options = {"window": 5, "answers": NOUN_PHRASES, "answers_per_passage": 5}

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__(config)
        check_answer_kind(self.options["answers"])

    def prepare(self, corpus: Corpus) -> None:
        self.task = corpus.task
        if len(corpus.unlabeled):
            load_parser()  # a missing one is reported now, not after round 0

    def propose_all(self, passages: Iterable[Example], seed: int = 0) -> Iterator[tuple[Example, list[Span]]]:
        return propose_phrases(passages, self.options["answers"], self.options["answers_per_passage"], seed)

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        drafts, size = [], self.options["window"]
        for passage, source in zip(passages, sources, strict=True):
            context = passage["context"]
            before, after = (
                [word for word in part.split() if any(map(str.isalnum, word))]
                for part in (context[: source.start], context[source.end :])
            )
            drafts.append([Draft(" ".join([*before[-size:], *after[:size]]), self.answer_at(passage, source))])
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
