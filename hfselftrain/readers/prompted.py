"""An instruction-tuned model as a reader. It answers and teaches, but is not trained."""

import math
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
    """It abstains when what it wrote is not in the passage."""

    teaches_only = True
    default_options = {"max_length": 512, "max_answer_length": 30}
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
        greedy = GenerationConfig(do_sample=False, num_beams=1, max_new_tokens=self.options["max_answer_length"])
        found: list[list[Answer]] = [[] for _ in rows]
        for (index, part), (written,) in zip(parts, self.write(prompts, greedy, scored=True), strict=True):
            row = rows[index]
            places = [Span(**row["source"]), part] if row.get("source") else [part]  # its own sentence first
            if span := next(filter(None, (locate(written.text, row["context"], place) for place in places)), None):
                found[index].append(Answer(*span, written.probability))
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


def _reading(row: Example, answers: list[Answer], top_k: int) -> Reading:
    answers = sorted(answers, key=lambda answer: -answer.probability)
    scores = [
        max((math.log(item.probability or 1e-300) for item in answers if item.span.overlaps(span)), default=NO_SPAN)
        for span in candidate_spans(row)
    ]
    return Reading(answers[:top_k], scores, abstains=not answers)
