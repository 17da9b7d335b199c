"""Where synthetic rows come from: generate, teach, select. Each step is a stage that a stopped run does not repeat."""

import logging
import math
import random
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

from datasets import Dataset

from ..data.corpus import whole_passage_rows
from ..data.schema import Example, iter_rows, to_dataset
from ..data.splits import Splits, column, draw_over_passages
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..roles.base import Role
from ..seeds import derive_seed
from .arguments import SelfTrainingArguments
from .cache import Entry, SharedCache
from .choosing import Choice, choose
from .pool import CandidatePool
from .run_folder import RunFolder
from .teaching import teach
from .tracking import seconds_since
from .unanswerable import with_unanswerable

logger = logging.getLogger(__name__)

SYNTHETIC_DEV_SIZE = 200

Rows = tuple[list[Example], dict[str, int]]  # with counts of what was dropped


class Supply:
    def __init__(
        self,
        reader: Reader,
        generator: Generator,
        teacher: Reader | None,
        splits: Splits,
        args: SelfTrainingArguments,
        folder: RunFolder,
        cache: SharedCache,
    ) -> None:
        self.reader, self.generator, self.teacher, self.args, self.folder = reader, generator, teacher, args, folder
        self.splits, self.cache = splits, cache
        self.pool = CandidatePool(splits.unlabeled, iter_rows(splits.train), args.seed, args.loop.keep_repeats)
        self.questions = column(splits.train, "question")  # all that have been trained on

    def make_dev(self) -> Dataset:
        """With no labelled question at all, dev is generated, from passages that training then leaves alone."""
        passages, size, seed = self.pool.passages, self.args.dev_size or SYNTHETIC_DEV_SIZE, self.args.seed
        if len(passages) < 2:
            raise UsageError("with no labelled questions, data.unlabeled must hold at least two passages")
        held_out = draw_over_passages(passages, max(1, min(size, len(passages) // 5)), seed)
        self.pool.withhold(set(column(held_out, "passage_id")))

        rows, _ = self._rows_stage(
            0, "dev", self.generator, lambda: [size], lambda: (list(self.generator.ask_all(held_out, size, seed)), {})
        )
        if self.reader.task == "passage":
            rows = whole_passage_rows(rows)
        elif self.teacher is not None:
            rows, _ = self._taught(0, self.teacher, rows)
        if not rows:
            raise UsageError("the generator gave no usable question for a dev set; give data.dev or data.train")
        logger.warning("There are no labelled questions, so dev scores are on %d synthetic ones.", len(rows))
        return to_dataset(rows)

    def choose(self, round: int) -> tuple[Choice, dict[str, Any]]:
        """The round's candidates and picks, and its record: `candidates` (counts) and `seconds`."""
        done = self.folder.stage(f"select-{round}", lambda: self._select(round))
        self.pool.position = done["position"]
        self.folder.remove(f"{round}/*.jsonl", but=["candidates"])
        candidates = self.folder.read_rows(f"rounds/{round}/candidates.jsonl")
        for row in candidates:
            del row["selected"]
        by_id = {row["id"]: row for row in candidates}
        picks = [by_id[id] for id in done["picks"]]
        self.pool.exclude(picks)
        self.questions += [row["question"] for row in picks]
        return Choice(candidates, picks), {"candidates": dict(done["counts"]), "seconds": dict(done["seconds"])}

    def _select(self, round: int) -> dict[str, Any]:
        loop, oracle, seed = self.args.loop, self.args.oracle, self.args.seed
        quota = loop.quota(round, self.splits.labelled)
        rows, counts, seconds = self._candidates(round, math.ceil(quota * (loop.candidates_per_pick or 1)))
        began = time.monotonic()
        probe = list(iter_rows(self.splits.dev)) if oracle.looks_ahead else []  # rows that the models have not fitted
        random.Random(derive_seed(seed, "probe", round)).shuffle(probe)
        choice = choose(
            rows,
            quota,
            reader=self.reader,
            generator=self.generator,
            oracle=oracle,
            by_reader=loop.labels == "reader",
            known_questions=self.questions,
            probe=self.reader.pose(probe),
            seed=derive_seed(seed, "oracle", round),
        )
        picks = with_unanswerable(choice.picks, self._unanswerable_share(), derive_seed(seed, "unanswerable", round))
        picked = {row["id"]: row for row in picks}
        candidates = {row["id"]: row for row in choice.candidates} | picked
        marked = ({**row, "selected": id in picked} for id, row in candidates.items())
        self.folder.write_rows(f"rounds/{round}/candidates.jsonl", marked)
        return {
            "picks": list(picked),
            "position": self.pool.position + counts["passages"],
            "counts": counts | {"scored": len(choice.candidates), "unanswerable": choice.unanswerable},
            "seconds": seconds | {"select": seconds_since(began)},
        }

    def _candidates(self, round: int, wanted: int) -> tuple[list[Example], dict[str, int], dict[str, float]]:
        """Generated and, if there is a teacher, answered by it; with counts and each step's seconds."""
        loop, pool, teacher = self.args.loop, self.pool, self.teacher
        # A search would ask the same things again about passages that it has seen.
        samples = pool.position >= len(pool.queue) if loop.sample is None else loop.sample

        def generate() -> Rows:
            with self.generator.sampling() if samples else nullcontext():
                return pool.generate(self.generator, wanted, loop.questions_per_source, round)

        def inputs() -> Iterable[Any]:
            settings = wanted, samples, loop.questions_per_source, loop.keep_repeats
            return *settings, pool.position, pool.queue, sorted(pool.known)

        rows, done = self._rows_stage(round, "generate", self.generator, inputs, generate)
        rows, counts, seconds = self.reader.pose(rows), dict(done["counts"]), {"generate": done["seconds"]}
        if teacher is not None:
            rows, done = self._taught(round, teacher, rows)
            counts |= {reason: counts.get(reason, 0) + count for reason, count in done["counts"].items()}
            seconds["teach"] = done["seconds"]
        return rows, counts, seconds

    def _taught(self, round: int, teacher: Reader, rows: list[Example]) -> tuple[list[Example], dict[str, Any]]:
        loop = self.args.loop
        inputs = [loop.soft_labels, loop.min_teacher_probability, *rows]
        return self._rows_stage(
            round, "teach", teacher, lambda: inputs, lambda: teach(teacher, rows, self.reader.task, loop)
        )

    def _unanswerable_share(self) -> float:
        if not isinstance(share := self.args.loop.unanswerable, str):
            return share
        answers = column(self.splits.train, "answers")
        return sum(not row["text"] for row in answers) / max(1, len(answers))

    def _rows_stage(
        self, round: int, name: str, role: Role, inputs: Callable[[], Iterable[Any]], work: Callable[[], Rows]
    ) -> tuple[list[Example], dict[str, Any]]:
        """`inputs` gives what the rows depend on, beside the role and the run's data."""

        def timed() -> Entry:
            began = time.monotonic()
            rows, counts = work()
            return {"rows": rows, "counts": counts, "seconds": seconds_since(began)}, {}

        def stage() -> dict[str, Any]:
            done, _ = self.cache.get(role, lambda: [round, name, *inputs()], timed)
            self.folder.write_rows(f"rounds/{round}/{name}.jsonl", rows := done.pop("rows"))
            logger.info("Round %d, %s: %d pairs in %.0f s.", round, name, len(rows), done["seconds"])
            return done

        done = self.folder.stage(f"{name}-{round}", stage)
        return self.folder.read_rows(f"rounds/{round}/{name}.jsonl"), done
