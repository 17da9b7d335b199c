"""SelfTrainer: Algorithm 1 of Sachan and Xing (2018)."""

import dataclasses
import logging
import math
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from datasets import Dataset
from transformers import TrainerCallback, set_seed

from ..data.drops import describe_drops
from ..data.loading import Source, load_examples
from ..data.schema import Example, iter_rows, to_dataset
from ..data.splits import column, draw_over_passages, first_passages
from ..data.vectors import load_word_vectors
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..roles.base import Corpus
from ..seeds import derive_seed
from .arguments import DATA_KEYS, SelfTrainingArguments
from .arms import Update, evaluate_arms, measure_gain, train_gold_only
from .callbacks import LoopState, SelfTrainerCallback
from .choosing import choose, subsample
from .learner import START, Learner
from .pool import CandidatePool
from .preparation import check_roles, prepare_splits
from .run_folder import FORMAT, RunFolder
from .teaching import teach
from .tracking import Tracker

logger = logging.getLogger(__name__)

SYNTHETIC_DEV_SIZE = 200


class SelfTrainer:
    """Trains a reader and a generator on labelled questions, then on pairs that they make from plain text.

    The data sets are what `load_examples` gives or takes. Without `eval_dataset`, a dev set is split off
    the training questions. `callbacks` takes `SelfTrainerCallback`s, and `transformers.TrainerCallback`s
    for the gradient steps. A `teacher` is a stronger reader that labels the generated questions.
    `data_sources` is recorded under `data` in the run's recipe.yaml.

        >>> trainer = SelfTrainer(
        ...     reader=load_reader("cross-encoder/ms-marco-MiniLM-L6-v2", task="sentence"),
        ...     generator=load_generator("google/flan-t5-small"),
        ...     args=SelfTrainingArguments(output_dir="runs/handbook"),
        ...     train_dataset=load_examples("questions.json"),
        ...     unlabeled_dataset=load_examples("docs/"),
        ... )
        >>> metrics = trainer.train()
    """

    def __init__(
        self,
        reader: Reader,
        generator: Generator,
        args: SelfTrainingArguments,
        train_dataset: Source | None = None,
        unlabeled_dataset: Source | None = None,
        eval_dataset: Source | None = None,
        test_dataset: Source | None = None,
        *,
        teacher: Reader | None = None,
        callbacks: Sequence[SelfTrainerCallback | TrainerCallback] = (),
        data_sources: Mapping[str, Any] | None = None,
    ) -> None:
        labels = args.loop.labels or ("source" if teacher is None else "teacher")
        args = dataclasses.replace(args, loop=dataclasses.replace(args.loop, labels=labels))
        self.reader, self.generator, self.teacher, self.args = reader, generator, teacher, args
        self.data_sources = dict(data_sources or {})
        self.callbacks = [callback for callback in callbacks if isinstance(callback, SelfTrainerCallback)]
        self.folder = RunFolder(args)
        self.tracker = Tracker(str(self.folder.path))
        check_roles(reader, generator, teacher, args, has_labels=train_dataset is not None)

        sources = [
            (train_dataset, "train"),
            (eval_dataset, "validation"),
            (test_dataset, "test"),
            (unlabeled_dataset, "train"),
        ]
        train, dev, test, unlabeled = (
            None if source is None else load_examples(source, split) for source, split in sources
        )
        self.splits, self.data_counts = prepare_splits(train, dev, test, unlabeled, reader, args)
        self.learners = [
            Learner(
                role,
                getattr(args, f"{role.name}_training"),
                getattr(args, f"{role.name}_update"),
                dev=self.splits.dev,
                seed=args.seed,
                work_folder=self.folder.rounds,
                tracker=self.tracker,
                start_share=args.loop.start_share,
                callbacks=[callback for callback in callbacks if not isinstance(callback, SelfTrainerCallback)],
            )
            for role in (reader, generator)
        ]
        self.state = LoopState()
        self.gold = list(iter_rows(self.splits.train))
        self.synthetic: list[Example] = []  # every round's picks
        self.updates: list[Update] = []
        self.pool = CandidatePool(self.splits.unlabeled, self.gold, args.seed)

    def train(self) -> dict[str, Any]:
        """Run all rounds and write the run folder. Leaves each role at its best; returns metrics.json's content."""
        loop, seed = self.args.loop, self.args.seed
        self._begin()
        self._begin_round(0)
        self._update([self.gold])
        self._end_round()
        for round in range(1, loop.max_rounds + 1):
            if self._should_stop():
                break
            self._begin_round(round)
            candidates = self._generate(math.ceil(loop.quota(round) * loop.candidates_per_pick))
            picks = self._select(candidates, loop.quota(round))
            if not picks:
                break
            available = self.synthetic if loop.keep_picks else picks
            synthetic = subsample(available, loop.synthetic_size, derive_seed(seed, "synthetic", round))
            gold = subsample(self.gold, loop.gold_size, derive_seed(seed, "gold", round))
            self.updates.append(Update(round, synthetic, gold, self.gold if loop.end_on_gold else []))
            self._update(self.updates[-1].stages())
            self._end_round()
        return self._finish()

    def _begin(self) -> None:
        if self.state.history:
            raise UsageError("this SelfTrainer has already run; make a new one to train again")
        vectors = load_word_vectors(self.args.word_vectors) if self.args.word_vectors else None
        for learner in self.learners:
            set_seed(derive_seed(self.args.seed, "prepare", learner.role.name))
            learner.role.prepare(Corpus(self.splits.train, self.splits.unlabeled, vectors, self.reader.task))
        if not len(self.splits.dev):
            self._make_dev()
        self.folder.create(self._recipe())
        self.folder.write_rows("synthetic.jsonl", [])
        self.folder.write_rows("rounds/0/questions.jsonl", ({"question": row["question"]} for row in self.gold))
        self.metrics: dict[str, Any] = {
            "task": self.reader.task,
            "data": self.data_counts,
            "rounds": self.state.history,
        }
        for learner in self.learners:
            self.metrics[learner.role.name] = {"metric": learner.role.metric, "best_round": 0, "test": {}}
            if learner.role.model is not None and learner.role.is_trained:
                self.metrics[learner.role.name]["start_dev"] = learner.check(START)
                self.folder.write_role(learner.role)
        if self.teacher is not None and self.teacher.task == self.reader.task:
            scores = self.teacher.evaluation(self.splits.dev).metrics
            self.metrics["teacher"] = {"dev": scores}
            logger.info("The teacher's dev %s is %.4g.", self.reader.metric, scores[self.reader.metric])

    def _make_dev(self) -> None:
        """With no labelled question at all, dev is generated, from passages that training then leaves alone."""
        passages = len(self.splits.unlabeled)
        if passages < 2:
            raise UsageError("with no labelled questions, data.unlabeled must hold at least two passages")
        size = self.args.dev_size or SYNTHETIC_DEV_SIZE
        held_out = draw_over_passages(self.splits.unlabeled, max(1, min(size, passages // 5)), self.args.seed)
        rows = list(self.generator.ask_all(held_out, size, self.args.seed))
        if self.teacher is not None:
            rows, _ = teach(self.teacher, rows, self.reader.task, self.args.loop)
        if not rows:
            raise UsageError("the generator gave no usable question for a dev set; give data.dev or data.train")
        self.pool.withhold(set(column(held_out, "passage_id")))
        self.splits.dev = to_dataset(rows)
        for learner in self.learners:
            learner.dev = self.splits.dev
        self.data_counts |= {"dev": len(rows), "synthetic_dev": len(rows)}
        logger.warning("There are no labelled questions, so dev scores are on %d synthetic ones.", len(rows))

    def _begin_round(self, round: int) -> None:
        self.state.round = round
        self.record: dict[str, Any] = {"round": round, "selected": 0, "seconds": {}}
        self.clock = time.monotonic()
        for callback in self.callbacks:
            callback.on_round_begin(self.state)

    def _lap(self, stage: str) -> None:
        before, self.clock = self.clock, time.monotonic()
        self.record["seconds"][stage] = round(self.clock - before, 1)

    def _generate(self, wanted: int) -> list[Example]:
        loop = self.args.loop
        with self.generator.sampling() if loop.sample else nullcontext():
            candidates, counts = self.pool.generate(self.generator, wanted, loop.questions_per_source, self.state.round)
        self._lap("generate")
        if self.teacher is not None:
            candidates, dropped = teach(self.teacher, candidates, self.reader.task, loop)
            counts |= {reason: counts.get(reason, 0) + count for reason, count in dropped.items()}
            self._lap("teach")
        self.record["candidates"] = counts
        return candidates

    def _select(self, candidates: list[Example], quota: int) -> list[Example]:
        round = self.state.round
        choice = choose(
            candidates,
            quota,
            reader=self.reader,
            generator=self.generator,
            oracle=self.args.oracle,
            by_reader=self.args.loop.labels == "reader",
            known_questions=[row["question"] for row in self.gold + self.synthetic],
            probe=self._probe(),
            seed=derive_seed(self.args.seed, "oracle", round),
        )
        self.record["selected"] = len(choice.picks)
        self.record["candidates"] |= {"scored": len(choice.candidates), "unanswerable": choice.unanswerable}
        self.synthetic += choice.picks
        self.pool.exclude(choice.picks)
        picked = {row["id"] for row in choice.picks}
        marked = ({**row, "selected": row["id"] in picked} for row in choice.candidates)
        self.folder.write_rows(f"rounds/{round}/candidates.jsonl", marked)
        self.folder.write_rows("synthetic.jsonl", self.synthetic)
        if not choice.picks:
            counts = self.record["candidates"]
            funnel = f"{counts['generated']} generated; dropped: {describe_drops(counts)}"
            self.state.stop_reason = f"round {round} had no new candidate ({funnel})"
            self.metrics["empty_round"] = self.record
        for callback in self.callbacks:
            callback.on_select(self.state, choice.candidates, choice.picks)
        self._lap("select")
        return choice.picks

    def _probe(self) -> list[Example]:
        """Dev rows, in a new order each round: the look-ahead needs gold rows that the models have not fitted."""
        rows = list(iter_rows(self.splits.dev))
        random.Random(derive_seed(self.args.seed, "probe", self.state.round)).shuffle(rows)
        return rows

    def _update(self, stages: list[list[Example]]) -> None:
        for learner in self.learners:
            learner.fit(stages, self.state.round)
            self._lap(learner.role.name)

    def _end_round(self) -> None:
        round = self.state.round
        dev = {learner.role.name: learner.check(round) for learner in self.learners}
        self._lap("evaluate")
        steps = {learner.role.name: sum(learner.steps[round]) for learner in self.learners}
        self.state.history.append({**self.record, "steps": steps, "dev": dev})
        for learner in self.learners:
            self.metrics[learner.role.name]["best_round"] = learner.best_round
            if learner.best_round == round:  # saved now, so that an interrupted run leaves its best so far
                self.folder.write_role(learner.role)
        self.folder.write_metrics(self.metrics)
        scores = (f"{role.metric} {dev[role.name][role.metric]:.4g}" for role in (self.reader, self.generator))
        logger.info("Round %d: %d new pairs; dev %s.", round, self.record["selected"], ", ".join(scores))
        for callback in self.callbacks:
            callback.on_round_end(self.state)

    def _should_stop(self) -> bool:
        loop, state = self.args.loop, self.state
        stalled = [
            learner.role.name
            for learner in self.learners
            if loop.monitor in (learner.role.name, "both")
            and state.round - max(0, learner.best_round) >= (loop.patience or math.inf)
        ]
        if state.should_stop:
            state.stop_reason = "a callback asked for it"
        elif not len(self.splits.unlabeled):
            state.stop_reason = "there is no unlabeled passage to ask about"
        elif stalled:
            state.stop_reason = f"the {stalled[0]}'s dev score stopped rising"
        else:
            return False
        return True

    def _finish(self) -> dict[str, Any]:
        logger.info("The loop ended: %s.", self.state.stop_reason)
        self.metrics["stop_reason"] = self.state.stop_reason
        for learner in self.learners:
            if self.splits.test is not None:
                self._test(learner, self.splits.test)
            learner.restore(learner.weights[learner.best_round])
        self.folder.write_metrics(self.metrics)
        self.folder.write_reports()
        self.tracker.close()
        metrics = {"format": FORMAT, **self.metrics}
        for callback in self.callbacks:
            callback.on_train_end(self.state, metrics)
        return metrics

    def _test(self, learner: Learner, test: Dataset) -> None:
        role, control, began = learner.role, None, time.monotonic()
        if role is self.generator:
            test = first_passages(test, self.args.max_generator_test)
        result = self.metrics[role.name]
        was_updated = any(any(learner.steps[update.round]) for update in self.updates)
        if was_updated and self.args.loop.gold_only and self.gold:
            control, history = train_gold_only(learner, self.updates, self.gold)
            result["gold_only"] = {"best_round": control.best_round, "rounds": history}
        arms = evaluate_arms(learner, control, test)
        result["test"] = {name: evaluation.metrics for name, evaluation in arms.items()}
        if was_updated:
            result["gain"] = measure_gain(arms, role.metric, derive_seed(self.args.seed, "gain"))
        for name, evaluation in arms.items():
            self.folder.write_rows(f"predictions/{role.name}-{name}.jsonl", evaluation.predictions)
        result["test_seconds"] = round(time.monotonic() - began, 1)

    def _recipe(self) -> dict[str, Any]:
        args = self.args
        limits = {key: getattr(args, key) for key in DATA_KEYS}
        teacher = {} if self.teacher is None else self.teacher.settings()
        roles = {
            learner.role.name: {**learner.role.settings(), "training": learner.training, "update": learner.update}
            for learner in self.learners
        }
        return {
            "task": self.reader.task,
            "output_dir": args.output_dir,
            "seed": args.seed,
            "data": {**self.data_sources, **limits},
            **roles,
            "teacher": {key: value for key, value in teacher.items() if key in ("model", "config", "prompts")},
            "oracle": args.oracle.settings(),
            "loop": dataclasses.asdict(args.loop),
        }
