"""A pretrained seq2seq, causal or chat model in the generator's role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import torch
from torch import Tensor

from ..backends.batching import Feature
from ..backends.language_model import LanguageModelBackend, LanguageModelConfig
from ..backends.prompts import ANSWER_PROMPT, fill, template
from ..data.schema import Example, answer_spans, candidate_spans
from ..data.splits import Corpus
from ..options import Options
from ..roles.loading import ModelSpec
from ..tasks import TASKS
from ..text.offsets import locate, surroundings
from ..text.sentences import Span
from .base import Draft
from .decoding import Decoding, DecodingGenerator

AboutSentence = Annotated[str, template("sentence", "passage")]

ANSWER_FIRST = "answer-first"
PAIR = re.compile(r"answer:(?P<answer>.*?)question:(?P<question>.*)", re.IGNORECASE)
MAX_QUESTION_TOKENS = 48


@dataclass
class PromptedGeneratorConfig(LanguageModelConfig):
    context_length: int = 96
    order: Literal["auto", "answer-first", "question-first"] = "auto"


@dataclass
class QuestionPrompts(Options):
    question: AboutSentence = "Text: {passage}\n\nWrite a question that this sentence answers: {sentence}"
    passage: Annotated[str, template("passage")] = "Write a question that this text answers.\n\nText: {passage}"
    answer: Annotated[str, template("question", "passage", "sentence")] = ANSWER_PROMPT
    pair: AboutSentence = "Text: {passage}\n\nGive an answer from this sentence, then its question: {sentence}"


class PromptedGenerator(DecodingGenerator):
    """For `span` it gives the answer too, in one of two orders.

    `answer-first` writes "answer: ... question: ..." in one pass, a form that it must be tuned to.
    `question-first` asks, then answers its own question: an instruction-tuned model does that as it is.
    """

    proposes_answers = True
    backend: LanguageModelBackend
    decoding = Decoding().changed(
        do_sample=False,
        num_beams=2,
        length_penalty=1.0,
        early_stopping=True,  # as CTranslate2 always does
        min_new_tokens=2,
        max_new_tokens=48,
        no_repeat_ngram_size=0,
        temperature=0.8,
        top_k=20,
    )
    default_training = {
        "learning_rate": 5e-4,
        "num_train_epochs": 3,
        "per_device_train_batch_size": 8,
        "warmup_steps": 0.1,
    }
    default_update = {"learning_rate": 1e-4, "num_train_epochs": 0}

    def __init__(self, backend: LanguageModelBackend, config: PromptedGeneratorConfig) -> None:
        super().__init__(backend)
        self.config = config

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        config, prompts = spec.options(PromptedGeneratorConfig), spec.options(QuestionPrompts, "prompts")
        return cls(LanguageModelBackend(str(spec.location), config, prompts, spec.given["lora"], spec.role), config)

    @property
    def writes_pairs(self) -> bool:
        return TASKS[self.task].extracts and self.config.order == ANSWER_FIRST

    @property
    def _asking_prompt(self) -> str:
        prompts = self.backend.prompts
        return prompts.pair if self.writes_pairs else prompts.passage if TASKS[self.task].searches else prompts.question

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        if TASKS[self.task].extracts and self.config.order == "auto" and self.trainable and len(corpus.train):
            self.config.set("order", ANSWER_FIRST)
            self.is_trained = False

    def features(self, row: Example) -> list[Feature]:
        question, features = self.backend.shortened(" ".join(row["question"].split()), MAX_QUESTION_TOKENS), []
        for source, answer in self._sources(row).items():
            texts = self._texts(row, source)
            if self.writes_pairs:
                target = f"answer: {answer} question: {question}"
                features.append(self.backend.instance(fill(self._asking_prompt, **texts), target))
                continue
            features.append(self.backend.instance(fill(self._asking_prompt, **texts), question))
            if TASKS[self.task].extracts:
                features.append(
                    self.backend.instance(fill(self.backend.prompts.answer, question=question, **texts), answer)
                )
        return features

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        return self.backend.collate(features)

    def row_losses(self, rows: Sequence[Example]) -> Tensor:
        """The mean token loss of what it would write for each row."""
        groups = list(map(self.features, rows))
        losses = self.backend.mean_token_losses([feature for group in groups for feature in group])
        return torch.stack([part.mean() for part in losses.split(list(map(len, groups)))])

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        texts = list(map(self._texts, passages, sources))
        prompts = [fill(self._asking_prompt, **item) for item in texts]
        written = self.backend.writer.write(prompts, self.decoding.generation_config(count))
        groups = [[item.text for item in group] for group in written]
        if not TASKS[self.task].extracts:
            return [
                [Draft(_typed(text), source) for text in group] for group, source in zip(groups, sources, strict=True)
            ]
        pairs = (
            [list(map(_split_pair, group)) for group in groups] if self.writes_pairs else self._answered(groups, texts)
        )
        return [
            [Draft(_typed(question), locate(answer, passage["context"], source)) for question, answer in group]
            for group, passage, source in zip(pairs, passages, sources, strict=True)
        ]

    def _answered(self, groups: list[list[str]], texts: list[dict[str, str]]) -> list[list[tuple[str, str]]]:
        prompts = [
            fill(self.backend.prompts.answer, question=question, **item)
            for group, item in zip(groups, texts, strict=True)
            for question in group
        ]
        greedy = self.decoding.changed(do_sample=False, num_beams=1, min_new_tokens=1).generation_config()
        answers = iter(self.backend.writer.write(prompts, greedy))
        return [[(question, next(answers)[0].text) for question in group] for group in groups]

    def _sources(self, row: Example) -> dict[Span, str]:
        """Each sentence, or run of sentences, that holds an answer, with the first answer in it."""
        sources: dict[Span, str] = {}
        for answer in answer_spans(row):
            held = list(filter(answer.overlaps, candidate_spans(row))) or [answer]
            text = self.backend.shortened(" ".join(answer.of(row["context"]).split()), self.backend.max_length // 8)
            sources.setdefault(Span(held[0].start, held[-1].end), text)
        return sources

    def _texts(self, passage: Example, source: Span) -> dict[str, str]:
        """What fills a prompt. The two leave room for its own words and for the output."""
        context, room = passage["context"], self.backend.max_length // 3
        if TASKS[self.task].searches:
            return {"passage": self.backend.shortened(source.of(context), self.backend.max_length // 2)}
        fits = self.backend.fitting(context, min(room, self.config.context_length))
        around = source if passage["pooled"] else surroundings(candidate_spans(passage), source, fits)
        return {
            "sentence": self.backend.shortened(source.of(context), room),
            "passage": self.backend.shortened(around.of(context), room),
        }


def _split_pair(text: str) -> tuple[str, str]:
    parts = PAIR.search(text)
    return (parts["question"], parts["answer"]) if parts else ("", "")


def _typed(text: str) -> str:
    """The question alone: a chat model may put a label or quotes around it, or go on after it."""
    text = re.sub(r"^\W*(?:question|q)\s*:\W*?\s+", "", text.strip(), flags=re.IGNORECASE)
    question = re.match(r"[^?？]*[?？]?", text)[0].strip()  # type: ignore[index]
    return question.removeprefix('"') if question.count('"') % 2 else question
