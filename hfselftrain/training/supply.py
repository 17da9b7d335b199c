"""Where synthetic rows come from: generate, teach, select. Each step is a stage that a stopped run does not repeat."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from datasets import Dataset

from ..data.corpus import whole_passage_rows
from ..data.schema import Example, iter_rows, to_dataset
from ..data.splits import column, draw_over_passages
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..seeds import derive_seed
from .arguments import SelfTrainingArguments
from .choosing import Choice, choose
from .pool import CandidatePool
from .run_folder import RunFolder
from .teaching import teach
from .tracking import seconds_since

logger = logging.getLogger(__name__)

SYNTHETIC_DEV_SIZE = 200


class Supply:
    def __init__(
        self,
        reader: Reader,
        generator: Generator,
        teacher: Reader | None,
        passages: Dataset,
        gold: Sequence[Example],
        args: SelfTrainingArguments,
        folder: RunFolder,
    ) -> None:
        self.reader, self.generator, self.teacher, self.args, self.folder = reader, generator, teacher, args, folder
        self.pool = CandidatePool(passages, gold, args.seed)
        self.questions = [row["question"] for row in gold]  # all that have been trained on

    def make_dev(self) -> Dataset:
        """With no labelled question at all, dev is generated, from passages that training then leaves alone."""
        passages, size, seed = self.pool.passages, self.args.dev_size or SYNTHETIC_DEV_SIZE, self.args.seed
        if len(passages) < 2:
            raise UsageError("with no labelled questions, data.unlabeled must hold at least two passages")
        held_out = draw_over_passages(passages, max(1, min(size, len(passages) // 5)), seed)
        self.pool.withhold(set(column(held_out, "passage_id")))

        def ask() -> tuple[list[Example], dict[str, int]]:
            rows = list(self.generator.ask_all(held_out, size, seed))
            if self.reader.task == "passage":
                return whole_passage_rows(rows), {}
            return (
                rows if self.teacher is None else teach(self.teacher, rows, self.reader.task, self.args.loop)[0]
            ), {}

        rows, _ = self._rows_stage(0, "dev", ask)
        if not rows:
            raise UsageError("the generator gave no usable question for a dev set; give data.dev or data.train")
        logger.warning("There are no labelled questions, so dev scores are on %d synthetic ones.", len(rows))
        return to_dataset(rows)

    def choose(self, round: int, dev: Dataset) -> tuple[Choice, dict[str, Any]]:
        """The round's candidates and picks, and its record: `candidates` (counts) and `seconds`."""
        done = self.folder.stage(f"select-{round}", lambda: self._select(round, dev))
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

    def _select(self, round: int, dev: Dataset) -> dict[str, Any]:
        loop, teacher, position = self.args.loop, self.teacher, self.pool.position

        def generate() -> tuple[list[Example], dict[str, int]]:
            wanted = math.ceil(loop.quota(round) * (loop.candidates_per_pick or 1))
            # A search would ask the same things again about passages that it has seen.
            samples = position >= len(self.pool.queue) if loop.sample is None else loop.sample
            with self.generator.sampling() if samples else nullcontext():
                rows, counts = self.pool.generate(self.generator, wanted, loop.questions_per_source, round)
            return self.reader.pose(rows), counts

        rows, done = self._rows_stage(round, "generate", generate)
        counts, seconds = dict(done["counts"]), {"generate": done["seconds"]}
        if teacher is not None:
            rows, done = self._rows_stage(round, "teach", lambda: teach(teacher, rows, self.reader.task, loop))
            counts |= {reason: counts.get(reason, 0) + count for reason, count in done["counts"].items()}
            seconds["teach"] = done["seconds"]

        began = time.monotonic()
        probe = list(iter_rows(dev))  # the look-ahead needs gold rows that the models have not fitted
        random.Random(derive_seed(self.args.seed, "probe", round)).shuffle(probe)
        choice = choose(
            rows,
            loop.quota(round),
            reader=self.reader,
            generator=self.generator,
            oracle=self.args.oracle,
            by_reader=loop.labels == "reader",
            known_questions=self.questions,
            probe=self.reader.pose(probe) if self.args.oracle.looks_ahead else [],
            seed=derive_seed(self.args.seed, "oracle", round),
        )
        picked = dict.fromkeys(row["id"] for row in choice.picks)
        marked = ({**row, "selected": row["id"] in picked} for row in choice.candidates)
        self.folder.write_rows(f"rounds/{round}/candidates.jsonl", marked)
        return {
            "picks": list(picked),
            "position": position + counts["passages"],
            "counts": counts | {"scored": len(choice.candidates), "unanswerable": choice.unanswerable},
            "seconds": seconds | {"select": seconds_since(began)},
        }

    def _rows_stage(
        self, round: int, name: str, work: Callable[[], tuple[list[Example], dict[str, int]]]
    ) -> tuple[list[Example], dict[str, Any]]:
        def stage() -> dict[str, Any]:
            began = time.monotonic()
            rows, counts = work()
            self.folder.write_rows(f"rounds/{round}/{name}.jsonl", rows)
            logger.info("Round %d, %s: %d pairs in %.0f s.", round, name, len(rows), seconds_since(began))
            return {"counts": counts, "seconds": seconds_since(began)}

        done = self.folder.stage(f"{name}-{round}", stage)
        return self.folder.read_rows(f"rounds/{round}/{name}.jsonl"), done
