"""What every generator offers."""

import itertools
import logging
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from datasets import Dataset

from ..backends.batching import Item
from ..data.documents.passages import split_passages
from ..data.loading import load_examples, load_labels
from ..data.schema import (
    FEATURES,
    SPAN,
    Example,
    digest,
    iter_rows,
    make_example,
    normalise,
    text_key,
    to_dataset,
    with_answers,
)
from ..data.sources import Source
from ..data.splits import column, distinct_passages
from ..distributed import sharded_map
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..metrics.questions import asked_answers, asked_sentences, score_questions
from ..options import Seed, checked_arguments
from ..roles.base import Role
from ..seeds import derive_seed
from ..tasks import SENTENCE, TASKS
from ..tasks.base import Task
from ..text.offsets import gives_away
from ..text.sentences import Span
from .checks import describe_drops, stands_alone

logger = logging.getLogger(__name__)

FIRST_BLOCK, LARGEST_BLOCK = 32, 1024  # of sources: small, for early pairs; then large, to share among processes
SPARE_QUESTIONS = 4  # for each source, when one does not reach the limit


class Draft(NamedTuple):
    """A generated question, as `Generator.draft` gives it.

    Args:
        question: The question.
        answer: The characters of its answer in the passage, such as the source that it was asked about. None if what
            the model gave is not there.

    Example:
        >>> Draft("When does the yard open?", None).question
        'When does the yard open?'
    """

    question: str
    answer: Span | None


class Generator(Role):
    """Asks questions about passages. `load_generator` gives one; a subclass needs only `draft`.

    Args:
        backend: What runs its model. A subclass may leave it out, and assign `model` itself.

    Example:
        >>> class Echo(Generator):
        ...     def draft(self, passages, sources, count):
        ...         return [[Draft(f"{at.of(row['context'])} Really?", at)] for row, at in zip(passages, sources)]
        >>> Echo().ask("Dogs ride free.")[0]["question"]
        'Dogs ride free. Really?'
    """

    name = "generator"
    metric = "bleu4"
    proposes_answers = False  # true if it can give a span, and not only the whole source, as the answer
    is_told_answers = False  # true if its sources are the answers themselves

    def follow(self, task: Task) -> None:
        """Take up a run's task. Without answer spans of its own, it asks about sentences for `span`."""
        self.task = SENTENCE.name if task.extracts and not self.proposes_answers else task.name

    def sampling(self) -> AbstractContextManager[None]:
        """While this is open it samples, if it can, in place of its usual search."""
        return nullcontext()

    def fault(self, pair: Example) -> str | None:
        """Why a generated pair is of no use, if it is not."""
        if not normalise(pair["question"]):
            return "blank"
        if not pair["answers"]["text"]:
            return "answer_absent"
        is_given_away = TASKS[self.task].extracts and gives_away(pair["question"], pair["answers"]["text"][0])
        return "given_away" if is_given_away else None

    def propose(self, passage: Example) -> list[Span]:
        """The parts of a passage to ask about."""
        return TASKS[self.task].sources(passage)

    def propose_all(self, passages: Iterable[Example], seed: int = 0) -> Iterator[tuple[Example, list[Span]]]:
        """Each passage with its sources, lazily. For a generator that proposes in batches or at random."""
        return ((passage, self.propose(passage)) for passage in passages)

    @abstractmethod
    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        """Up to `count` questions about each source, best first. Randomness comes from torch's generator."""

    def generate(self, sources: Sequence[tuple[Example, Span]], count: int = 1, seed: int = 0) -> list[Example]:
        """Synthetic rows of round 0 for the sources, in their order. Repeats and faulty ones are still among them."""

        def draft_chunk(rows: list[Example]) -> list[Example]:
            drafts = self.draft(rows, [Span(**row["source"]) for row in rows], count)
            return [_pair(row, draft) for row, group in zip(rows, drafts, strict=True) for draft in group]

        dataset = to_dataset([{**passage, "source": source._asdict()} for passage, source in sources])
        pairs = sharded_map(dataset, draft_chunk, {**FEATURES, "source": SPAN}, description="Asking", seed=seed)
        return [{**pair, "round": 0, "scores": {}} for pair in iter_rows(pairs)]

    @checked_arguments
    def ask(self, text: str, limit: int | None = None, seed: Seed = 0) -> list[Example]:
        """Ask about one text.

        Args:
            text: The text. Blank lines separate its passages.
            limit: How many pairs to give. By default, one for each part that it asks about.
            seed: For a generator that samples.

        Returns:
            Question-answer pairs, as examples.

        Example:
            >>> [pair["question"] for pair in load_generator("direct-in").ask("In May, the yard opens at six.")]
            ['the yard opens at six?']
        """
        if not text.strip():
            raise UsageError("the text to ask about is empty")
        rows = [make_example(part, title=heading, candidates=spans) for part, spans, heading in split_passages(text)]
        return list(self.ask_all(to_dataset(rows), limit, seed))

    @checked_arguments
    def ask_all(
        self,
        examples: Source,
        limit: int | None = None,
        seed: Seed = 0,
        *,
        standalone: bool = False,
        check: Callable[[list[Example]], Sequence[bool]] | None = None,
    ) -> Iterator[Example]:
        """Ask about the passages of a data set.

        Args:
            examples: The text, as `load_examples` takes it.
            limit: How many pairs to give, spread over documents and passages.
            seed: For a generator that samples.
            standalone: Drop questions that mean nothing without their passage.
            check: Says of each pair in a list whether to keep it, as a reader's `agrees` does.

        Returns:
            Distinct pairs as they are made: the rows that `hfselftrain ask` prints.

        Example:
            >>> len(list(load_generator("direct-in").ask_all("docs/", limit=3)))
            3
        """
        passages, given = distinct_passages(load_examples(examples)), 0
        seen: dict[str, set[str]] = {}  # questions, by passage
        dropped: Counter[str] = Counter()
        for count in (1,) if limit is None else (1, SPARE_QUESTIONS):
            sources, start = self._sources_in(passages, limit, seed), 0
            while given != limit:
                size = min(max(FIRST_BLOCK, start), LARGEST_BLOCK, limit - given if limit else LARGEST_BLOCK)
                if not (block := list(itertools.islice(sources, size))):
                    break
                if limit is None:  # passages come in order, so only the latest can be asked about again
                    seen = dict(list(seen.items())[-1:])
                pairs = self.generate(block, count, derive_seed(seed, count, start))
                for pair, fault in zip(pairs, self._faults(pairs, standalone, check), strict=True):
                    asked, question = seen.setdefault(pair["passage_id"], set()), text_key(pair["question"])
                    if fault := fault or (question in asked and "repeated"):
                        dropped[fault] += 1
                    elif given != limit:
                        asked.add(question)
                        given += 1
                        yield pair
                start += len(block)
        if dropped:
            logger.info("Dropped pairs: %s.", describe_drops(dropped))
        if limit is not None and given < limit:
            logger.warning("The text gave %d distinct pairs, fewer than the limit of %d.", given, limit)

    def _sources_in(self, passages: Dataset, limit: int | None, seed: int) -> Iterator[tuple[Example, Span]]:
        """Lazily. With a limit, documents take turns and, within a document, its passages."""

        def sources(part: Dataset) -> Iterator[tuple[Example, Span]]:
            return ((passage, span) for passage, spans in self.propose_all(iter_rows(part), seed) for span in spans)

        if limit is None:
            yield from sources(passages)
            return
        order, size = _in_turns(range(len(passages)), column(passages, "document")), max(LARGEST_BLOCK, 2 * limit)
        for start in range(0, len(order), size):
            group = list(sources(passages.select(order[start : start + size], keep_in_memory=True)))
            for key in ("passage_id", "document"):
                group = _in_turns(group, [passage[key] for passage, _ in group])
            yield from group

    def _faults(
        self, pairs: list[Example], standalone: bool, check: Callable[[list[Example]], Sequence[bool]] | None
    ) -> list[Any]:
        faults = [
            self.fault(pair) or (standalone and not stands_alone(pair["question"]) and "needs_passage")
            for pair in pairs
        ]
        if check is not None and (sound := [index for index, fault in enumerate(faults) if not fault]):
            for index, passes in zip(sound, check([pairs[index] for index in sound]), strict=True):
                faults[index] = not passes and "reader_disagrees"
        return faults

    def evaluate(self, examples: Source) -> dict[str, float]:
        """Score the generator's questions against people's.

        Args:
            examples: The labelled questions, as `load_examples` takes them.

        Returns:
            BLEU-4, METEOR (where it is installed) and ROUGE-L by name, and the `count` of sources.

        Example:
            >>> "bleu4" in load_generator("direct-in").evaluate("questions.csv")
            True
        """
        return self.evaluation(load_labels(examples)).metrics

    def evaluation(self, dataset: Dataset, *, quick: bool = False, documents: Any = None) -> Evaluation:
        if not any(column(dataset, "question")):
            raise UsageError("the input is plain text with no questions to compare with; give labelled data")
        task = TASKS[self.task]
        rows = iter_rows(task.labelled(dataset))
        sources = asked_answers(rows) if self.is_told_answers and task.extracts else asked_sentences(rows)
        pairs = self.generate([(source.row, source.source) for source in sources])
        asked = {(pair["passage_id"], Span(**pair["source"])): pair["question"] for pair in pairs}
        questions = [asked.get((source.row["passage_id"], source.source), "") for source in sources]
        evaluation = score_questions(sources, questions, meteor=not quick)
        evaluation.predictions = [pair for pair in pairs if pair["question"]]
        return evaluation


def _pair(passage: Example, draft: Draft) -> dict[str, Any]:
    pair = with_answers(passage, [draft.answer] if draft.answer else [])
    return {**pair, "id": digest(passage["passage_id"], draft.question), "question": draft.question}


def _in_turns(items: Sequence[Item], owners: Sequence[str]) -> list[Item]:
    """Every owner's first item, then every owner's second, and so on."""
    counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
    turns = [next(counters[owner]) for owner in owners]
    return [items[place] for place in sorted(range(len(items)), key=turns.__getitem__)]
