"""Our own phrase-based translation from sentence to question, in the manner of MOSES."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...data.schema import Example
from ...errors import import_extra
from ...options import Options
from ...text.sentences import Span
from ...text.words import END, START, split_words
from ..base import Draft
from ..typed import type_question
from .rules import RuleGenerator

Words = tuple[str, ...]

MAX_WORDS = 60  # of a sentence or question; MOSES cuts its corpus likewise
MAX_PHRASE_WORDS = 3
OPTIONS_PER_PHRASE = 4
BACKOFF = math.log(0.4)
LANGUAGE_WEIGHT, WORD_REWARD = 0.5, 1.0  # MOSES's untuned weights
TRANSLATION_WEIGHT = 0.4  # for each direction: its two, of the phrase and of its words, added
SKIP_COST = 1.0


@dataclass
class PhraseBasedConfig(Options):
    max_pairs: int = 20_000
    iterations: int = 4
    stack_size: int = 8


class PhraseBasedGenerator(RuleGenerator):
    """IBM Model 1 in both directions, a phrase table, a trigram model and a left-to-right stack decoder.

    Unlike MOSES it may skip source words, as a question is half as long as its sentence, and it does not reorder.
    """

    rule = "phrase-based"
    is_trained = False
    config_class = PhraseBasedConfig

    def learn(self, pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
        step = math.ceil(len(pairs) / self.config.max_pairs)
        words = [[split_words(text)[:MAX_WORDS] for text in pair] for pair in pairs[::step]]
        ngrams: Counter[str] = Counter()
        for _, question in pairs:
            padded = (START, START, *split_words(question)[:MAX_WORDS], END)
            ngrams.update(
                " ".join(padded[end - size : end]) for size in range(4) for end in range(size, len(padded) + 1)
            )
        return {"phrases": phrase_table(words, self.config.iterations), "ngrams": ngrams}

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        self.check_trained()
        drafts = []
        for passage, source in zip(passages, sources, strict=True):
            text = source.of(passage["context"])
            translations = self._translate(split_words(text)[:MAX_WORDS])[:count]
            drafts.append([Draft(type_question(words, text, {}), source) for words in translations])
        return drafts

    def _translate(self, sentence: Words) -> list[Words]:
        """Best first. Stack i holds the translations of the first i words, by their last two words."""
        stacks: list[dict[Words, tuple[float, Words]]] = [{} for _ in range(len(sentence) + 1)]
        stacks[0][START, START] = 0.0, (START, START)
        for start, stack in enumerate(stacks[:-1]):
            moves = [(start + 1, "", -SKIP_COST), (start + 1, sentence[start], 0.0)]  # skip the word, or copy it
            for end in range(start + 1, min(len(sentence), start + MAX_PHRASE_WORDS) + 1):
                options = self.learned["phrases"].get(" ".join(sentence[start:end]), ())
                moves += [(end, phrase, TRANSLATION_WEIGHT * score) for phrase, score in options]
            for before in heapq.nlargest(self.config.stack_size, stack.values()):
                for end, phrase, score in moves:
                    after = self._extended(before[0] + score, before[1], phrase.split())
                    stacks[end][after[1][-2:]] = max(after, stacks[end].get(after[1][-2:], after))
        ended = [self._extended(*hypothesis, [END]) for hypothesis in stacks[-1].values()]
        return [words[2:-1] for _, words in sorted(ended, reverse=True) if len(words) > 3]

    def _extended(self, score: float, words: Words, more: Sequence[str]) -> tuple[float, Words]:
        for word in more:
            words = (*words, word)
            score += WORD_REWARD + LANGUAGE_WEIGHT * self._log_probability(words[-3:])
        return score, words

    def _log_probability(self, ngram: Words) -> float:
        """Of its last word after the others, with stupid backoff (Brants et al. 2007)."""
        counts = self.learned["ngrams"]
        count = counts.get(" ".join(ngram), 0)
        if count or len(ngram) == 1:
            return math.log((count or 0.5) / counts[" ".join(ngram[:-1])])
        return BACKOFF + self._log_probability(ngram[1:])


def phrase_table(pairs: Sequence[Sequence[Words]], iterations: int) -> dict[str, list[tuple[str, float]]]:
    """For each source phrase, its best translations with the log of their probabilities in both directions."""
    translate = import_extra("nltk.translate", "rules", "the phrase-based generator")
    forward = [translate.AlignedSent(list(sentence), list(question)) for sentence, question in pairs]
    backward = [translate.AlignedSent(list(question), list(sentence)) for sentence, question in pairs]
    for corpus in (forward, backward):
        translate.IBMModel1(corpus, iterations)  # it aligns the corpus in place
    counts: Counter[tuple[str, str]] = Counter()
    for one, other in zip(forward, backward, strict=True):
        links = set(one.alignment) & {(source, target) for target, source in other.alignment}
        counts.update(_aligned_phrases(one.words, one.mots, links))
    totals: Counter[tuple[int, str]] = Counter()
    for pair, count in counts.items():
        totals.update(dict.fromkeys(enumerate(pair), count))
    table = defaultdict(list)
    for (source, target), count in counts.items():
        if count > 1:  # in text that is so loosely parallel, a pair seen once is chance
            table[source].append((target, math.log(count**2 / (totals[0, source] * totals[1, target]))))
    return {
        source: heapq.nlargest(OPTIONS_PER_PHRASE, found, key=lambda item: item[1]) for source, found in table.items()
    }


def _aligned_phrases(sentence: list[str], question: list[str], links: set[tuple[int, int]]) -> list[tuple[str, str]]:
    """Short phrase pairs that hold a link, and that no link leaves. Words with no link may stand at their edges.

    NLTK's own extraction lets one side grow to any length, and here most words have no link.
    """
    pairs = []
    for start in range(len(sentence)):
        for end in range(start + 1, min(len(sentence), start + MAX_PHRASE_WORDS) + 1):
            inside = {target for source, target in links if start <= source < end}
            outside = {target for _, target in links} - inside
            for first in range(max(0, max(inside) + 1 - MAX_PHRASE_WORDS), min(inside) + 1) if inside else ():
                for last in range(max(inside) + 1, min(len(question), first + MAX_PHRASE_WORDS) + 1):
                    if outside.isdisjoint(range(first, last)):
                        pairs.append((" ".join(sentence[start:end]), " ".join(question[first:last])))
    return pairs
