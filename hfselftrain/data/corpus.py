"""The `passage` task's data: whole passages as answers, and their rivals from the whole corpus."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from rapidfuzz import fuzz

from .schema import Example, digest, join_candidates, make_example, normalise, with_answers
from .search import WordIndex
from .sentences import Span

NEAR_COPY = 85  # rapidfuzz's similarity, out of 100
LEAST_QUOTED = 40  # a shorter text may stand in another by chance
RANDOM_SHARE = 0.3  # of the wrong candidates


def passage_key(text: str) -> str:
    """The same for copies that differ only in case, spacing or punctuation."""
    return digest(normalise(text) or text)


def positive_texts(row: Example) -> list[str]:
    """The passages that answer a labelled row: its context, or its answers if they are passages of their own."""
    texts = row["answers"]["text"]
    return texts if row.get("unplaced") or row["pooled"] or not texts else [row["context"]]


def whole_passage_rows(rows: Iterable[Example]) -> list[Example]:
    """A row for each question and passage that answers it, whose one candidate and answer is that passage."""
    whole = []
    for row in rows:
        for number, text in enumerate(positive_texts(row)):
            names = {
                "id": row["id"] + f"#{number + 1}" * bool(number),
                "title": row["title"],
                "document": row["document"],
            }
            span = Span(0, len(text))
            whole.append(make_example(text, row["question"], [span], **names, candidates=[span], pooled=False))
    return whole


def answers_by_question(rows: Iterable[Example]) -> dict[str, set[str]]:
    """For each normalised question, the keys of all passages that any row gives as its answer."""
    keys: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        keys[normalise(row["question"])].update(map(passage_key, positive_texts(row)))
    return dict(keys)


class PassageCorpus:
    def __init__(self, passages: Iterable[Example]) -> None:
        distinct: dict[str, Example] = {}
        for row in passages:
            distinct.setdefault(passage_key(row["context"]), row)
        self.keys = sorted(distinct)  # hashes, so no file's order favours a passage in a tie
        self.passages = [distinct[key] for key in self.keys]
        self.index = WordIndex([row["context"] for row in self.passages])

    def __contains__(self, text: str) -> bool:
        key = passage_key(text)
        place = bisect_left(self.keys, key)
        return self.keys[place : place + 1] == [key]

    def with_shortlist(self, row: Example, places: Sequence[int]) -> Example:
        """The question over these passages, with no label."""
        return with_answers(_pooled(row, [self.passages[place]["context"] for place in places]), [])

    def with_rivals(self, row: Example, count: int, also_correct: Collection[str]) -> Example:
        """A training row: its own passage among wrong ones, the likeliest by BM25 and some by chance."""
        own, chance = row["context"], random.Random(row["id"])
        plain, wrong = normalise(own), list[str]()
        by_chance = chance.sample(range(len(self.keys)), min(len(self.keys), 4 * count))
        for places, until in (
            (self.index.shortlist(row["question"], 4 * count), count - round(RANDOM_SHARE * count)),
            (by_chance, count),
        ):
            for place in places:
                text = self.passages[place]["context"]
                if (
                    len(wrong) < until
                    and text not in wrong
                    and self.keys[place] not in also_correct
                    and not _is_near_copy(plain, normalise(text))
                ):
                    wrong.append(text)
        place = chance.randint(0, len(wrong))
        posed = _pooled(row, [*wrong[:place], own, *wrong[place:]])
        start, end = (posed["candidates"][edge][place] for edge in ("start", "end"))
        if row.get("source"):
            posed["source"] = {edge: offset + start for edge, offset in row["source"].items()}
        return with_answers(posed, [Span(start, end)])


def _pooled(row: Example, texts: Sequence[str]) -> Example:
    """It keeps its `passage_id`, by which repeats are found."""
    context, spans = join_candidates(texts, "\n")
    candidates = {"start": [span.start for span in spans], "end": [span.end for span in spans]}
    return {**row, "context": context, "candidates": candidates, "pooled": True}


def _is_near_copy(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return (len(short) >= LEAST_QUOTED and short in long) or bool(fuzz.ratio(short, long, score_cutoff=NEAR_COPY))
