"""SelfTrainer: Algorithm 1 of Sachan and Xing (2018)."""

import logging
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from transformers import TrainerCallback, set_seed

from ..data.drops import describe_drops
from ..data.loading import Source, load_examples
from ..data.retrieval_sets import TRAINED_FILE, trained_sentences
from ..data.schema import Example, iter_rows
from ..data.splits import first_passages
from ..data.vectors import load_word_vectors
from ..distributed import on_main
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..reporting.cards import render_card
from ..reporting.hub import HubConfig, push_folder, push_run
from ..reporting.page import render_report
from ..roles.base import Corpus
from ..seeds import derive_seed
from .arguments import SelfTrainingArguments
from .arms import Update, compare_arms
from .cache import SharedCache, weights_digest
from .callbacks import LoopState, SelfTrainerCallback
from .choosing import subsample
from .inputs import RunInputs, dataset_digests
from .learner import START, Learner
from .preparation import check_roles, prepare_splits
from .run_folder import FORMAT, RunFolder
from .supply import Supply
from .teaching import score_teacher
from .tracking import Tracker

logger = logging.getLogger(__name__)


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
        args = args.resolved(reader.task, has_teacher=teacher is not None)
        self.reader, self.generator, self.teacher, self.args = reader, generator, teacher, args
        self.data_sources = dict(data_sources or {})
        self.callbacks = [callback for callback in callbacks if isinstance(callback, SelfTrainerCallback)]
        on_main(args.hub.check_token)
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
        parts = {"train": train, "dev": dev, "test": test, "unlabeled": unlabeled}
        self.data_digests = {name: dataset_digests(part) for name, part in parts.items()}
        self.splits, self.data_counts = prepare_splits(train, dev, test, unlabeled, reader, args)
        used = (self.splits.train, self.splits.dev, self.splits.unlabeled)
        cache = SharedCache(args.cache_dir, lambda: chain([args.seed, reader.task], *map(iter_rows, used)))
        self.learners = [
            Learner(
                role,
                getattr(args, f"{role.name}_training"),
                getattr(args, f"{role.name}_update"),
                dev=self.splits.dev,
                seed=args.seed,
                folder=self.folder,
                tracker=self.tracker,
                cache=cache,
                loop=args.loop,
                callbacks=[callback for callback in callbacks if not isinstance(callback, SelfTrainerCallback)],
            )
            for role in (reader, generator)
        ]
        self.state = LoopState()
        self.gold = list(iter_rows(self.splits.train))
        self.synthetic: list[Example] = []  # every round's picks
        self.updates: list[Update] = []
        self.supply = Supply(reader, generator, teacher, self.splits, args, self.folder, cache)

    def train(self) -> dict[str, Any]:
        """Run all rounds and write the run folder. Leaves each role at its best; returns metrics.json's content.

        If the folder holds a stopped run with the same inputs, this goes on from its last finished stage.
        """
        loop, seed = self.args.loop, self.args.seed
        with self._running():
            self._begin_round(0)
            self._update([self.gold])
            for round in range(1, loop.max_rounds + 1):
                if self._should_stop():
                    break
                self._begin_round(round)
                picks = self._generate_and_select()
                if not picks:
                    break
                available = self.synthetic if loop.keep_picks else picks
                synthetic = subsample(available, loop.synthetic_size, derive_seed(seed, "synthetic", round))
                gold = subsample(self.gold, loop.gold_size, derive_seed(seed, "gold", round))
                self.updates.append(Update(round, synthetic, gold, self.gold if loop.end_on_gold else []))
                self._update(self.updates[-1].stages())
            return self._finish()

    def push_to_hub(self, name: str, *, private: bool = True, data: bool = False) -> list[str]:
        """Publish NAME-reader, NAME-generator and, with `data`, the synthetic pairs. Returns their addresses."""
        return on_main(lambda: push_run(self.folder.path, HubConfig(name, private, data)))

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self.state.history:
            raise UsageError("this SelfTrainer has already run; make a new one to train again")
        vectors = load_word_vectors(self.args.word_vectors) if self.args.word_vectors else None
        weights = {name: weights_digest(getattr(self, name)) for name in ("reader", "generator", "teacher")}
        for learner in self.learners:
            set_seed(derive_seed(self.args.seed, "prepare", learner.role.name))
            learner.role.prepare(Corpus(self.splits.train, self.splits.unlabeled, vectors, self.reader.task))
        self.gold = self.reader.pose(self.gold)
        inputs = RunInputs(self.args, self.learners, self.teacher, self.data_sources, self.data_digests, weights)
        with self.folder.claimed() as earlier:
            record = inputs.settle(earlier)
            if earlier is None:
                self.folder.clear(record)
                self.folder.write_rows("synthetic.jsonl", [])
                self.folder.write_rows("rounds/0/questions.jsonl", ({"question": row["question"]} for row in self.gold))
            else:
                logger.info(
                    "Going on with the run in %s: %d stages are done.", self.folder.path, len(self.folder.stages)
                )
            recipe = yaml.safe_dump(inputs.recipe(), sort_keys=False, allow_unicode=True)
            self.folder.write_text("recipe.yaml", lambda: [recipe])
            self.metrics: dict[str, Any] = {
                "task": self.reader.task,
                "data": self.data_counts,
                "origins": inputs.origins(),
                "rounds": self.state.history,
            }
            try:
                self._score_starts()
                yield
            finally:
                self.tracker.close()

    def _score_starts(self) -> None:
        if not len(self.splits.dev):
            self.splits.dev = self.supply.make_dev()
            self.data_counts |= dict.fromkeys(("dev", "synthetic_dev"), len(self.splits.dev))
        for learner in self.learners:
            learner.dev = self.splits.dev
            result = self.metrics[learner.role.name] = {"metric": learner.role.metric, "best_round": 0, "test": {}}
            if learner.role.model is not None and learner.role.is_trained:
                result["start_dev"] = learner.run_round([], START, self._publish)["dev"]
        reader, teacher = self.reader, self.teacher
        if teacher is not None and (reader.task != "passage" or teacher.task == "passage"):
            self.metrics["teacher"] = self.folder.stage(
                "teacher", lambda: score_teacher(teacher, reader, self.splits.dev)
            )
            logger.info("The teacher's dev %s is %.4g.", reader.metric, self.metrics["teacher"]["dev"][reader.metric])

    def _begin_round(self, round: int) -> None:
        self.state.round = round
        self.record: dict[str, Any] = {"round": round, "selected": 0, "seconds": {}}
        for callback in self.callbacks:
            callback.on_round_begin(self.state)

    def _generate_and_select(self) -> list[Example]:
        choice, record = self.supply.choose(self.state.round)
        self.record |= {**record, "selected": len(choice.picks)}
        self.synthetic += choice.picks
        self.folder.write_rows("synthetic.jsonl", self.synthetic)
        if not choice.picks:
            counts = record["candidates"]
            funnel = f"{counts['generated']} generated; dropped: {describe_drops(counts)}"
            self.state.stop_reason = f"round {self.state.round} had no new candidate ({funnel})"
            self.metrics["empty_round"] = self.record
        for callback in self.callbacks:
            callback.on_select(self.state, choice.candidates, choice.picks)
        return choice.picks

    def _update(self, stages: list[list[Example]]) -> None:
        round, seconds = self.state.round, self.record["seconds"]
        done = {learner.role.name: learner.run_round(stages, round, self._publish) for learner in self.learners}
        seconds |= {name: result["seconds"]["fit"] for name, result in done.items()}
        seconds["evaluate"] = float(f"{sum(result['seconds']['evaluate'] for result in done.values()):.1f}")
        steps = {name: sum(result["steps"]) for name, result in done.items()}
        dev = {name: result["dev"] for name, result in done.items()}
        self.state.history.append({**self.record, "steps": steps, "dev": dev})
        for learner in self.learners:
            self.metrics[learner.role.name]["best_round"] = learner.best_round
        self.folder.write_metrics(self.metrics)
        scores = (f"{role.metric} {dev[role.name][role.metric]:.4g}" for role in (self.reader, self.generator))
        logger.info("Round %d: %d new pairs; dev %s.", round, self.record["selected"], ", ".join(scores))
        for callback in self.callbacks:
            callback.on_round_end(self.state)

    def _publish(self, learner: Learner, round: int) -> None:
        role, hub = learner.role, self.args.hub

        def push_round() -> None:
            with tempfile.TemporaryDirectory() as folder:
                role.save_pretrained(folder)
                push_folder(Path(folder), hub, role.name, f"round-{round}")

        if learner.best_round == round:  # saved now, so that a stopped run leaves its best so far
            self.folder.write_role(role)
        if hub.every_round and round != START:
            with _warning_only("The run goes on without this revision."):
                on_main(push_round)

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
            self._test(learner)
            learner.restore(learner.weights[learner.best_round])
        self.metrics["reader"]["abstains"] = self.reader.can_abstain
        run, hub = self.folder.path, self.args.hub
        self.folder.write_metrics(self.metrics)
        trained = {"format": FORMAT, "sentences": trained_sentences(self.gold + self.synthetic)}
        self.folder.write_rows(TRAINED_FILE, [trained])
        self.folder.write_text("reader/README.md", lambda: [render_card(run, "reader")])
        self.folder.write_text("generator/README.md", lambda: [render_card(run, "generator")])
        self.folder.write_text("report.html", lambda: [render_report(run)])
        if hub.name is not None:
            with _warning_only(f"The run is whole; try `hfselftrain push {run} {hub.name}`."):
                logger.info("Pushed %s.", ", ".join(self.push_to_hub(hub.name, private=hub.private, data=hub.data)))
        metrics = {"format": FORMAT, **self.metrics}
        for callback in self.callbacks:
            callback.on_train_end(self.state, metrics)
        return metrics

    def _test(self, learner: Learner) -> None:
        name, test, gold = learner.role.name, self.splits.test, self.gold if self.args.loop.gold_only else []
        if test is not None:
            test = first_passages(test, self.args.max_generator_test) if learner.role is self.generator else test
            self.metrics[name] |= self.folder.stage(
                f"test-{name}", lambda: compare_arms(learner, self.updates, gold, test)
            )
            self.folder.remove(f"weights/{name}_gold_only-*")


@contextmanager
def _warning_only(advice: str) -> Iterator[None]:
    """A failed upload must not cost the run."""
    try:
        yield
    except UsageError as error:
        logger.warning("%s. %s", error, advice)
