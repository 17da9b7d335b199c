"""Where synthetic rows come from: generate, teach, select. Each step is a stage that a stopped run does not repeat."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any

from datasets import Dataset

from ..data.schema import Example, iter_rows, to_dataset
from ..data.splits import column, draw_over_passages
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..roles.base import Role
from ..selection.labels import teach
from ..selection.pool import CandidatePool
from ..selection.selector import Choice, Selector
from .cache import Entry
from .context import RunContext
from .tracking import seconds_since

logger = logging.getLogger(__name__)

SYNTHETIC_DEV_SIZE = 200

Rows = tuple[list[Example], dict[str, int]]  # with counts of what was dropped


class Synthesizer:
    def __init__(self, reader: Reader, generator: Generator, teacher: Reader | None, run: RunContext) -> None:
        self.generator, self.teacher, self.run, self.folder = generator, teacher, run, run.folder
        args, train, share = run.args, run.splits.train, run.args.loop.unanswerable
        if isinstance(share, str):  # auto
            share = sum(not answers["text"] for answers in column(train, "answers")) / max(1, len(train))
        self.pool = CandidatePool(run.splits.unlabeled, iter_rows(train), args.seed, args.loop.keep_repeats)
        by_reader, questions = args.loop.labels == "reader", column(train, "question")
        self.selector = Selector(reader, generator, args.oracle, args.seed, by_reader, share, questions)

    def make_dev(self) -> Dataset:
        """With no labelled question at all, dev is generated, from passages that training then leaves alone."""
        passages, size, seed = self.pool.passages, self.run.args.dev_size or SYNTHETIC_DEV_SIZE, self.run.args.seed
        if len(passages) < 2:
            raise UsageError("with no labelled questions, data.unlabeled must hold at least two passages")
        held_out = draw_over_passages(passages, max(1, min(size, len(passages) // 5)), seed)
        self.pool.withhold(set(column(held_out, "passage_id")))
        rows, _ = self._rows_stage(
            0, "dev", self.generator, lambda: [size], lambda: (list(self.generator.ask_all(held_out, size, seed)), {})
        )
        # A reader that starts as the teacher would be scored against its own answers.
        is_own = self.teacher is not None and self.teacher.source and self.teacher.source == self.selector.reader.source
        if self.teacher is not None and not (self.run.task.searches or is_own):
            rows, _ = self._taught(0, self.teacher, rows)
        if not rows:
            raise UsageError("the generator gave no usable question for a dev set; give data.dev or data.train")
        logger.warning("There are no labelled questions, so dev scores are on %d synthetic ones.", len(rows))
        return self.run.task.labelled(to_dataset(rows))

    def choose(self, round: int) -> tuple[Choice, dict[str, Any]]:
        """The round's candidates and picks, and its record: `candidates` (counts) and `seconds`."""
        done = self.folder.stage(f"select-{round}", lambda: self._select(round))
        self.pool.position = done["position"]
        self.folder.remove(self.folder.rows(round, "*"), but=["candidates"])
        candidates = self.folder.read_rows(self.folder.rows(round, "candidates"))
        for row in candidates:
            del row["selected"]
        by_id = {row["id"]: row for row in candidates}
        if len(by_id) < done["counts"]["scored"] or not by_id.keys() >= set(done["picks"]):
            raise UsageError(f"{self.folder.rows(round, 'candidates')} is damaged; start again with --overwrite=true")
        picks = [by_id[id] for id in done["picks"]]
        self.pool.exclude(picks)
        self.selector.known_questions += [row["question"] for row in picks]
        return Choice(candidates, picks), {"candidates": dict(done["counts"]), "seconds": dict(done["seconds"])}

    def _select(self, round: int) -> dict[str, Any]:
        args, splits = self.run.args, self.run.splits
        quota = args.loop.quota(round, splits.labelled)
        rows, counts, seconds = self._candidates(round, math.ceil(quota * (args.loop.candidates_per_pick or 1)))
        began = time.monotonic()
        held_out = self.run.training_rows(iter_rows(splits.dev)) if args.oracle.looks_ahead else []
        choice = self.selector.select(rows, quota, round, held_out)
        picked = {row["id"]: row for row in choice.picks}
        candidates = {row["id"]: row for row in choice.candidates} | picked
        marked = ({**row, "selected": id in picked} for id, row in candidates.items())
        self.folder.write_rows(self.folder.rows(round, "candidates"), marked)
        return {
            "picks": list(picked),
            "position": self.pool.position + counts["passages"],
            "counts": counts | {"scored": len(choice.candidates), "unanswerable": choice.outside_top},
            "seconds": seconds | {"select": seconds_since(began)},
        }

    def _candidates(self, round: int, wanted: int) -> tuple[list[Example], dict[str, int], dict[str, float]]:
        """Generated and, if there is a teacher, answered by it; with counts and each step's seconds."""
        loop, pool = self.run.args.loop, self.pool
        # A search would ask the same things again about passages that it has seen.
        samples = pool.position >= len(pool.queue) if loop.sample is None else loop.sample

        def generate() -> Rows:
            with self.generator.sampling() if samples else nullcontext():
                return pool.generate(self.generator, wanted, loop.questions_per_source, round)

        def inputs() -> Iterable[Any]:
            settings = wanted, samples, loop.questions_per_source, loop.keep_repeats
            return *settings, pool.position, pool.queue, sorted(pool.known)

        rows, done = self._rows_stage(round, "generate", self.generator, inputs, generate)
        rows, counts, seconds = self.run.training_rows(rows), dict(done["counts"]), {"generate": done["seconds"]}
        if self.teacher is not None:
            rows, done = self._taught(round, self.teacher, rows)
            counts |= {reason: counts.get(reason, 0) + count for reason, count in done["counts"].items()}
            seconds["teach"] = done["seconds"]
        return rows, counts, seconds

    def _taught(self, round: int, teacher: Reader, rows: list[Example]) -> tuple[list[Example], dict[str, Any]]:
        settings = self.run.args.loop.soft_labels, self.run.args.loop.min_teacher_probability
        work = partial(teach, teacher, rows, self.run.task, *settings)
        return self._rows_stage(round, "teach", teacher, lambda: [*settings, *rows], work)

    def _rows_stage(
        self, round: int, name: str, role: Role, inputs: Callable[[], Iterable[Any]], work: Callable[[], Rows]
    ) -> tuple[list[Example], dict[str, Any]]:
        """`inputs` gives what the rows depend on, beside the role and the run's data."""

        def timed() -> Entry:
            began = time.monotonic()
            rows, counts = work()
            return {"rows": rows, "counts": counts, "seconds": seconds_since(began)}, {}

        def stage() -> dict[str, Any]:
            done, _ = self.run.cache.get(role, lambda: [round, name, *inputs()], timed)
            self.folder.write_rows(self.folder.rows(round, name), rows := done.pop("rows"))
            logger.info("Round %d, %s: %d pairs in %.0f s.", round, name, len(rows), done["seconds"])
            return done | {"files": self.folder.on_disk(lambda: self.folder.sizes([self.folder.rows(round, name)]))}

        self.folder.redo_if_changed(f"{name}-{round}")
        done = self.folder.stage(f"{name}-{round}", stage)
        return self.folder.read_rows(self.folder.rows(round, name)), done
