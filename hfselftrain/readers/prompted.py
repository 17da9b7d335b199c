"""An instruction-tuned model as a reader. It answers and teaches, but is not trained."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from transformers import GenerationConfig

from ..backends.language_model import LanguageModelBackend, LanguageModelConfig
from ..backends.prompts import ANSWER_PROMPT, fill, template
from ..data.schema import Example, candidate_spans
from ..options import Options
from ..roles.loading import ModelSpec
from ..text.offsets import locate
from ..text.sentences import Span
from .base import Answer, Reader, Reading
from .span_scores import NO_SPAN

PROMPT_TOKENS = 128  # kept free for the prompt's own words and the question


@dataclass
class PromptedReaderConfig(LanguageModelConfig):
    max_answer_length: int = 30
    num_beams: int = 4


@dataclass
class AnswerPrompts(Options):
    answer: Annotated[str, template("question", "passage")] = ANSWER_PROMPT


class PromptedReader(Reader):
    """It abstains when none of what it wrote is in the passage."""

    task = "span"
    teaches_only = True
    backend: LanguageModelBackend

    def __init__(self, backend: LanguageModelBackend, config: PromptedReaderConfig) -> None:
        super().__init__(backend)
        self.config = config

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        config, prompts = spec.options(PromptedReaderConfig), spec.options(AnswerPrompts, "prompts")
        return cls(LanguageModelBackend(str(spec.location), config, prompts, spec.given["lora"], spec.role), config)

    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        room = max(self.backend.max_length // 2, self.backend.max_length - PROMPT_TOKENS)
        parts = [
            (index, part) for index, row in enumerate(rows) for part in self._parts(row, within and within[index], room)
        ]
        prompts = [
            fill(
                self.backend.prompts.answer,
                passage=self.backend.shortened(part.of(rows[index]["context"]), room),
                question=self.backend.shortened_question(rows[index]["question"], PROMPT_TOKENS // 2),
            )
            for index, part in parts
        ]
        beams, longest = self.config.num_beams, self.config.max_answer_length
        search = GenerationConfig(do_sample=False, num_beams=beams, num_return_sequences=beams, max_new_tokens=longest)
        search.length_penalty = 0.0  # so that a text's score is its probability
        found: list[dict[Span, float]] = [defaultdict(float) for _ in rows]
        for (index, part), texts in zip(parts, self.backend.writer.write(prompts, search, scored=True), strict=True):
            row = rows[index]
            places = [Span(**row["source"]), part] if row.get("source") else [part]  # its own sentence first
            for text, probability in texts:
                if span := next(filter(None, (locate(text, row["context"], place) for place in places)), None):
                    found[index][span] += probability
        return [_reading(row, answers, top_k) for row, answers in zip(rows, found, strict=True)]

    def _parts(self, row: Example, within: Span | Sequence[Span] | None, room: int) -> list[Span]:
        """Runs of whole sentences that fit a prompt."""
        fits = self.backend.fitting(row["context"], room)
        first, *others = [within] if isinstance(within, Span) else candidate_spans(row)
        parts = [first]
        for sentence in others:
            joined = Span(parts[-1].start, sentence.end)
            parts[-1:] = [joined] if fits(joined) else [parts[-1], sentence]
        return parts


def _reading(row: Example, found: dict[Span, float], top_k: int) -> Reading:
    answers = sorted((Answer(*span, share) for span, share in found.items()), key=lambda answer: -answer.probability)
    scores = [
        max((math.log(item.probability or 1e-300) for item in answers if item.span.overlaps(span)), default=NO_SPAN)
        for span in candidate_spans(row)
    ]
    return Reading(answers[:top_k], scores, abstains=not answers)
