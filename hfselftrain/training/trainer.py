"""SelfTrainer: Algorithm 1 of Sachan and Xing (2018)."""

import dataclasses
import logging
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

from transformers import TrainerCallback, set_seed

from ..data.loading import Source, load_examples
from ..data.schema import Example, iter_rows
from ..data.vectors import load_word_vectors
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..roles.base import Corpus
from ..scoring.candidates import check_sides
from ..seeds import derive_seed
from .arguments import SelfTrainingArguments
from .arms import Update, evaluate_arms, measure_gain, train_gold_only
from .callbacks import LoopState, SelfTrainerCallback
from .choosing import choose, subsample
from .learner import START, Learner
from .pool import CandidatePool
from .preparation import prepare_splits
from .run_folder import FORMAT, RunFolder

logger = logging.getLogger(__name__)


class SelfTrainer:
    """Trains a reader and a generator on labelled questions, then on pairs that they make from plain text.

    The data sets are what `load_examples` gives or takes. Without `eval_dataset`, a dev set is split off
    the training questions. `callbacks` takes `SelfTrainerCallback`s, and `transformers.TrainerCallback`s
    for the gradient steps. `data_sources` is recorded under `data` in the run's recipe.yaml.

        >>> trainer = SelfTrainer(
        ...     reader=load_reader("attentive-reader"),
        ...     generator=load_generator("seq2seq-qg"),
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
        train_dataset: Source,
        unlabeled_dataset: Source | None = None,
        eval_dataset: Source | None = None,
        test_dataset: Source | None = None,
        callbacks: Sequence[SelfTrainerCallback | TrainerCallback] = (),
        data_sources: Mapping[str, Any] | None = None,
    ) -> None:
        self.reader, self.generator, self.args = reader, generator, args
        self.data_sources = dict(data_sources or {})
        self.callbacks = [callback for callback in callbacks if isinstance(callback, SelfTrainerCallback)]
        self.folder = RunFolder(args)
        if args.loop.max_rounds:
            check_sides(reader, generator, args.oracle)

        dev, test, unlabeled = (
            None if source is None else load_examples(source, split)
            for source, split in ((eval_dataset, "validation"), (test_dataset, "test"), (unlabeled_dataset, "train"))
        )
        self.splits, self.data_counts = prepare_splits(load_examples(train_dataset), dev, test, unlabeled, reader, args)
        self.learners = [
            Learner(
                role,
                getattr(args, f"{role.name}_training"),
                getattr(args, f"{role.name}_update"),
                dev=self.splits.dev,
                seed=args.seed,
                work_folder=self.folder.rounds,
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
        self._update(self.gold)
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
            self.updates.append(Update(round, synthetic, gold))
            self._update(synthetic + gold)
            self._end_round()
        return self._finish()

    def _begin(self) -> None:
        if self.state.history:
            raise UsageError("this SelfTrainer has already run; make a new one to train again")
        vectors = load_word_vectors(self.args.word_vectors) if self.args.word_vectors else None
        for learner in self.learners:
            set_seed(derive_seed(self.args.seed, "prepare", learner.role.name))
            learner.role.prepare(Corpus(self.splits.train, self.splits.unlabeled, vectors))
        self.folder.create(self._recipe())
        self.folder.write_rows("synthetic.jsonl", [])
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
        per_source = self.args.loop.questions_per_source
        candidates, self.record["candidates"] = self.pool.generate(self.generator, wanted, per_source, self.state.round)
        self._lap("generate")
        return candidates

    def _select(self, candidates: list[Example], quota: int) -> list[Example]:
        round = self.state.round
        choice = choose(
            candidates,
            quota,
            reader=self.reader,
            generator=self.generator,
            oracle=self.args.oracle,
            labels=self.args.loop.labels,
            known_questions=[row["question"] for row in self.gold + self.synthetic],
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
            funnel = "{generated} generated: {blank} blank, {repeated} repeated, {unanswerable} outside oracle.keep_top"
            self.state.stop_reason = (
                f"round {round} had no new candidate ({funnel.format(**self.record['candidates'])})"
            )
        for callback in self.callbacks:
            callback.on_select(self.state, choice.candidates, choice.picks)
        self._lap("select")
        return choice.picks

    def _update(self, rows: list[Example]) -> None:
        for learner in self.learners:
            learner.fit(rows, self.state.round)
            self._lap(learner.role.name)

    def _end_round(self) -> None:
        round = self.state.round
        dev = {learner.role.name: learner.check(round) for learner in self.learners}
        self._lap("evaluate")
        steps = {learner.role.name: learner.steps.get(round, 0) for learner in self.learners}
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
                self._test(learner)
            learner.restore(learner.weights[learner.best_round])
        self.folder.write_metrics(self.metrics)
        self.folder.write_cards()
        metrics = {"format": FORMAT, **self.metrics}
        for callback in self.callbacks:
            callback.on_train_end(self.state, metrics)
        return metrics

    def _test(self, learner: Learner) -> None:
        role, control = learner.role, None
        result = self.metrics[role.name]
        was_updated = bool(self.updates) and role.model is not None
        if was_updated and self.args.loop.gold_only:
            control, history = train_gold_only(learner, self.updates, self.gold)
            result["gold_only"] = {"best_round": control.best_round, "rounds": history}
        arms = evaluate_arms(learner, control, self.splits.test)
        result["test"] = {name: evaluation.metrics for name, evaluation in arms.items()}
        if was_updated:
            result["gain"] = measure_gain(arms, role.metric, derive_seed(self.args.seed, "gain"))
        for name, evaluation in arms.items():
            self.folder.write_rows(f"predictions/{role.name}-{name}.jsonl", evaluation.predictions)

    def _recipe(self) -> dict[str, Any]:
        args = self.args
        limits = {key: getattr(args, key) for key in ("dev_size", "max_train", "max_unlabeled", "word_vectors")}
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
            "oracle": dataclasses.asdict(args.oracle),
            "loop": dataclasses.asdict(args.loop),
        }
