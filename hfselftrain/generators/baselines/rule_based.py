"""Our own overgenerate-and-rank generator, after Heilman and Smith (2010)."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.schema import Example
from ...options import Options
from ...tasks import TASKS
from ...text.sentences import Span
from ...text.words import split_words
from ..base import Draft
from ..phrases import load_parser
from .rules import RuleGenerator
from .transformations import QUESTION_WORDS, Question, overgenerate

RIDGE = 5.0
# Each feature of a question, with the weight that it has without labels.
PRIOR_WEIGHTS = {
    "constant": 0.3,
    "length": 0.05,
    "far from ten words": -0.1,
    "pronouns": -0.1,
    "names": 0.02,
    "answer is a name or number": 0.05,
    "answer is the subject": 0.0,
    "main clause": 0.03,
    **dict.fromkeys(QUESTION_WORDS, 0.0),
}


@dataclass
class RuleBasedConfig(Options):
    max_pairs: int = 2000


class RuleBasedGenerator(RuleGenerator):
    """Their ranker learns from people's ratings. Ours learns how much a question overlaps the labelled one."""

    rule = "rule-based"
    task = "span"
    proposes_answers = True
    config_class = RuleBasedConfig

    def learn(self, pairs: Sequence[tuple[str, str]]) -> dict[str, float]:
        pairs = pairs[:: math.ceil(len(pairs) / self.config.max_pairs)]
        features, overlaps = [], []
        for parse, asked in load_parser().pipe(pairs, as_tuples=True):
            for question in overgenerate(parse):
                ours, theirs = (Counter(split_words(text)) for text in (question.text, asked))
                features.append(_features(question))
                overlaps.append(2 * (ours & theirs).total() / (ours + theirs).total())
        prior = np.array(list(PRIOR_WEIGHTS.values()))
        inputs = np.reshape(features, (-1, len(prior)))
        change = np.linalg.solve(inputs.T @ inputs + RIDGE * np.eye(len(prior)), inputs.T @ (overlaps - inputs @ prior))
        return dict(zip(PRIOR_WEIGHTS, (prior + change).tolist(), strict=True))

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        weights = np.array([(self.learned or PRIOR_WEIGHTS)[name] for name in PRIOR_WEIGHTS])
        texts = (source.of(passage["context"]) for passage, source in zip(passages, sources, strict=True))
        drafts = []
        for parse, passage, source in zip(load_parser().pipe(texts), passages, sources, strict=True):
            best = sorted(overgenerate(parse), key=lambda question: -weights @ _features(question))[:count]
            phrases = (Span(*(source.start + edge for edge in question.answer)) for question in best)
            answers = (TASKS[self.task].answer_at(passage, phrase) for phrase in phrases)
            drafts.append([Draft(question.text, answer) for question, answer in zip(best, answers, strict=True)])
        return drafts


def _features(question: Question) -> list[float]:
    """In the order of PRIOR_WEIGHTS."""
    length = len(question.text.split())
    return [
        1,
        math.log(length),
        abs(math.log(length / 10)),
        sum(word.tag_ in ("PRP", "PRP$") for word in question.words),
        min(3, sum(word.pos_ == "PROPN" for word in question.words)),
        bool(question.head.ent_type_),
        "subj" in question.head.dep_,
        question.verb.dep_ == "ROOT",
        *(question.opening == opening for opening in QUESTION_WORDS),
    ]
