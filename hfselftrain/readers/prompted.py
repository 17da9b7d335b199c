"""An instruction-tuned model as a reader. It answers and teaches, but is not trained."""

import math
from collections import defaultdict
from collections.abc import Sequence

from transformers import GenerationConfig

from ..data.locating import locate
from ..data.schema import Example, candidate_spans
from ..data.sentences import Span
from ..roles.text_model import ANSWER_PROMPT, TextModelRole
from .base import Answer, Reading
from .extractive import ExtractiveReader
from .span_scores import NO_SPAN

PROMPT_TOKENS = 128  # kept free for the prompt's own words and the question


class PromptedReader(TextModelRole, ExtractiveReader):
    """It abstains when none of what it wrote is in the passage."""

    teaches_only = True
    default_options = {"max_length": 512, "max_answer_length": 30, "num_beams": 4, "engine": "auto"}
    default_prompts = {"answer": ANSWER_PROMPT}
    placeholders = {"answer": ("question", "passage")}

    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        room = max(self.max_length // 2, self.max_length - PROMPT_TOKENS)
        parts = [
            (index, part) for index, row in enumerate(rows) for part in self._parts(row, within and within[index], room)
        ]
        prompts = [
            self.prompt_ids(
                "answer",
                passage=self.shortened(part.of(rows[index]["context"]), room),
                question=self.shortened(rows[index]["question"], PROMPT_TOKENS // 2),
            )
            for index, part in parts
        ]
        beams, longest = self.options["num_beams"], self.options["max_answer_length"]
        search = GenerationConfig(do_sample=False, num_beams=beams, num_return_sequences=beams, max_new_tokens=longest)
        search.length_penalty = 0.0  # so that a text's score is its probability
        found: list[dict[Span, float]] = [defaultdict(float) for _ in rows]
        for (index, part), texts in zip(parts, self.write(prompts, search, scored=True), strict=True):
            row = rows[index]
            places = [Span(**row["source"]), part] if row.get("source") else [part]  # its own sentence first
            for text, probability in texts:
                if span := next(filter(None, (locate(text, row["context"], place) for place in places)), None):
                    found[index][span] += probability
        return [_reading(row, answers, top_k) for row, answers in zip(rows, found, strict=True)]

    def _parts(self, row: Example, within: Span | Sequence[Span] | None, room: int) -> list[Span]:
        """Runs of whole sentences that fit a prompt."""
        fits = self.fitting(row["context"], room)
        first, *others = [within] if isinstance(within, Span) else candidate_spans(row)
        parts = [first]
        for sentence in others:
            joined = Span(parts[-1].start, sentence.end)
            parts[-1:] = [joined] if fits(joined) else [parts[-1], sentence]
        return parts


def _reading(row: Example, found: dict[Span, float], top_k: int) -> Reading:
    answers = sorted((Answer(*span, chance) for span, chance in found.items()), key=lambda answer: -answer.probability)
    scores = [
        max((math.log(item.probability or 1e-300) for item in answers if item.span.overlaps(span)), default=NO_SPAN)
        for span in candidate_spans(row)
    ]
    return Reading(answers[:top_k], scores, abstains=not answers)
