"""SelfTrainer: Algorithm 1 of Sachan and Xing (2018)."""

import logging
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from transformers import TrainerCallback, set_seed

from ..data.config import HUB_SPLITS
from ..data.loading import load_examples
from ..data.provenance import reading_as
from ..data.schema import Example, iter_rows
from ..data.sources import Source
from ..data.splits import Corpus, subsample
from ..data.vectors import load_word_vectors
from ..distributed import on_main
from ..errors import UsageError
from ..generators.base import Generator
from ..generators.checks import describe_drops
from ..options import checked_arguments
from ..readers.base import Reader
from ..reporting.cards import render_card
from ..reporting.hub import HubConfig, push_folder, push_run
from ..reporting.page import render_report
from ..reporting.summary import zero_scores
from ..retrieval.retriever import Retriever
from ..roles.base import Role
from ..runs.layout import saved_roles
from ..runs.writer import RunWriter
from ..seeds import derive_seed
from ..selection.labels import score_teacher
from ..tasks import find_task
from .arguments import SelfTrainingArguments
from .arms import Arms, Update
from .cache import weights_digest
from .callbacks import LoopState, SelfTrainerCallback
from .conclusion import conclude
from .context import RunContext
from .inputs import RunInputs, dataset_digests
from .isolation import restoring_process_state
from .learner import START, Learner
from .preparation import check_roles, check_types, prepare_splits
from .search import Search
from .search_data import SearchData
from .synthesis import Synthesizer

logger = logging.getLogger(__name__)


class SelfTrainer:
    """Trains a reader and a generator on labelled questions, then on pairs that they make from plain text.

    Args:
        reader: Its task is the run's.
        generator: It asks about the plain text.
        args: The run's settings.
        train_dataset: Labelled questions. This and the next three are what `load_examples` gives or takes.
        unlabeled_dataset: The text to ask about.
        eval_dataset: The dev questions, which choose the round. By default they are split off the training ones.
        test_dataset: Questions that are scored once, at the end, beside the controls.
        teacher: A stronger reader that labels the generated questions.
        retriever: With one, the run carries an index of its text, and `load_pipeline` searches it.
        callbacks: `SelfTrainerCallback`s, and `transformers.TrainerCallback`s for the gradient steps.
        data_sources: Recorded under `data` in the run's recipe.yaml.

    Example:
        >>> args = SelfTrainingArguments(output_dir="runs/mine", loop={"initial_size": 4})
        >>> reader, generator = load_reader("runs/handbook"), load_generator("runs/handbook")
        >>> trainer = SelfTrainer(reader, generator, args, "questions.csv", "docs/")
    """

    @restoring_process_state()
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
        retriever: Retriever | None = None,
        callbacks: Sequence[SelfTrainerCallback | TrainerCallback] = (),
        data_sources: Mapping[str, Any] | None = None,
    ) -> None:
        check_types(reader=reader, generator=generator, args=args, teacher=teacher, retriever=retriever)
        task, self.folder = find_task(reader.task), RunWriter(args.output_dir, args.overwrite)
        is_first_release = not args.overwrite and self.folder.on_disk(self.folder.is_of_first_release)
        if is_first_release and args.loop.keep == "winner":
            args = replace(args, loop=replace(args.loop, keep="best"))
        args = args.resolved(task, has_teacher=teacher is not None)
        self.reader, self.generator, self.teacher, self.args = reader, generator, teacher, args
        self.roles: list[Role] = [reader, generator]
        self.data_sources = dict(data_sources or {})
        self.callbacks = [callback for callback in callbacks if isinstance(callback, SelfTrainerCallback)]
        on_main(args.hub.check_token)
        check_roles(reader, generator, teacher, args, has_labels=train_dataset is not None)
        generator.follow(task)
        if teacher is not None:
            teacher.ignore_own_abstention()

        sources = {"train": train_dataset, "dev": eval_dataset, "test": test_dataset, "unlabeled": unlabeled_dataset}
        with reading_as(is_first_release):
            parts = {name: None if at is None else load_examples(at, HUB_SPLITS[name]) for name, at in sources.items()}
        self.data_digests = {name: dataset_digests(part) for name, part in parts.items()}
        self.splits, index, self.data_counts, labelled = prepare_splits(**parts, task=task, args=args)
        of_steps = [callback for callback in callbacks if not isinstance(callback, SelfTrainerCallback)]
        self.run = RunContext(
            args,
            task,
            self.splits,
            self.data_counts,
            index,
            reader.reranking.negatives,
            self.folder,
            of_steps,
            is_first_release,
        )
        self.retriever = retriever
        self.search = (
            None if retriever is None else Search(retriever, reader, SearchData.of(parts, labelled, task), self.run)
        )
        self.learners = [Learner(role, self.run) for role in self.roles]
        self.synthesizer = Synthesizer(reader, generator, teacher, self.run)
        self.state = LoopState()
        self.gold = self.run.training_rows(iter_rows(self.splits.train))
        self.synthetic: list[Example] = []  # every round's picks
        self.updates: list[Update] = []

    def train(self) -> dict[str, Any]:
        """Run all rounds and write the run folder. A stopped run with the same inputs resumes from its last stage.

        Returns:
            The content of metrics.json. Each model is left with the weights that were kept.

        Example:
            >>> args = SelfTrainingArguments(output_dir="runs/rules", loop={"initial_size": 4})
            >>> trainer = SelfTrainer(load_reader("word-count"), load_generator("ir"), args, "questions.csv", "docs/")
            >>> trainer.train()["task"]
            'sentence'
        """
        loop, seed = self.args.loop, self.args.seed
        with restoring_process_state(), self._running():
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

    @checked_arguments
    def push_to_hub(self, name: str, *, private: bool = True, data: bool = False, index: bool = False) -> list[str]:
        """Publish the finished run as NAME-reader, NAME-generator and, if it has one, NAME-retriever.

        Args:
            name: NAMESPACE/NAME.
            private: Whether new repositories are private.
            data: Publish the generated pairs too, as NAME-data.
            index: Publish its index too, which holds all its text, as NAME-index.

        Returns:
            The addresses of the repositories.

        Example:
            >>> trainer.push_to_hub("me/handbook", data=True)  # doctest: +SKIP
        """
        return on_main(lambda: push_run(self.folder, HubConfig(name, private, data), index))

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self.state.history:
            raise UsageError("this SelfTrainer has already run; make a new one to train again")
        vectors = load_word_vectors(self.args.word_vectors) if self.args.word_vectors else None
        weights = {role.name: weights_digest(role) for role in self.roles} | {"teacher": weights_digest(self.teacher)}
        has_new_head = self.reader.model is not None and not self.reader.is_trained
        for role in self.roles:
            set_seed(derive_seed(self.args.seed, "prepare", role.name))
            role.prepare(Corpus(self.splits.train, self.splits.unlabeled, vectors, self.run.task.name))
        inputs = RunInputs(
            self.args, self.learners, self.teacher, self.retriever, self.data_sources, self.data_digests, weights
        )
        with self.folder.claimed() as earlier:
            record = inputs.settle(earlier)
            self.patience = None if (earlier or {}).get("ignores_patience") else self.args.loop.patience
            if earlier is None:
                self.folder.begin(record)
            else:
                logger.info("Resuming the run in %s: %d stages are done.", self.folder.path, len(self.folder.finished))
            self.folder.write_rows(
                self.folder.rows(0, "questions"), ({"question": row["question"]} for row in self.gold)
            )
            self.is_resumed = earlier is not None
            recipe = yaml.safe_dump(inputs.recipe(), sort_keys=False, allow_unicode=True)
            self.folder.write_text(self.folder.recipe, lambda: recipe)
            self.metrics: dict[str, Any] = {
                "task": self.run.task.name,
                "data": self.data_counts,
                "origins": inputs.origins(),
                "rounds": self.state.history,
            }
            try:
                self._score_starts()
                self.metrics["reader"] |= {"new_head": True} if has_new_head else {}
                yield
            finally:
                self.run.tracker.close()

    def _score_starts(self) -> None:
        if not len(self.splits.dev):
            self.splits.dev = self.synthesizer.make_dev()
            self.data_counts |= dict.fromkeys(("dev", "synthetic_dev"), len(self.splits.dev))
        for learner in self.learners:
            result = self.metrics[learner.role.name] = {"metric": learner.role.metric, "best_round": 0, "test": {}}
            if learner.role.model is not None and learner.role.is_trained:
                result["start_dev"] = learner.run_round([], START, self._publish)["dev"]
        reader, teacher, index = self.reader, self.teacher, self.run.index
        is_own = (
            "teacher_answers" in self.splits.dev.column_names and "teacher" not in self.folder.finished
        )  # its labels
        if teacher is not None and not is_own and (index is None or teacher.task == reader.task):
            self.metrics["teacher"] = self.folder.stage(
                "teacher", lambda: score_teacher(teacher, reader, self.splits.dev, index)
            )
            logger.info("The teacher's dev %s is %.4g.", reader.metric, self.metrics["teacher"]["dev"][reader.metric])

    def _begin_round(self, round: int) -> None:
        self.state.round = round
        self.record: dict[str, Any] = {"round": round, "selected": 0, "seconds": {}}
        for callback in self.callbacks:
            callback.on_round_begin(self.state)

    def _generate_and_select(self) -> list[Example]:
        choice, record = self.synthesizer.choose(self.state.round)
        self.record |= {**record, "selected": len(choice.picks)}
        self.synthetic += choice.picks
        self.folder.write_rows(self.folder.synthetic, self.synthetic)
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
            self.metrics[learner.role.name]["best_round"] = learner.kept_round
        self.folder.write_metrics(self.metrics)
        scores = (f"{role.metric} {dev[role.name][role.metric]:.4g}" for role in self.roles if dev[role.name])
        logger.info("Round %d: %d new pairs; dev %s.", round, self.record["selected"], ", ".join(scores))
        for callback in self.callbacks:
            callback.on_round_end(self.state)

    def _publish(self, learner: Learner, round: int) -> None:
        role, hub = learner.role, self.args.hub

        def push_round() -> None:
            with tempfile.TemporaryDirectory() as folder:
                role.save_pretrained(folder)
                push_folder(Path(folder), hub, role.name, f"round-{round}")

        if learner.kept_round == round:  # saved now, so that a stopped run leaves its best so far
            self.folder.write(self.folder.role(role.name), role.save_pretrained)
        if hub.every_round and round != START:
            with _warning_only("The run goes on without this revision."):
                on_main(push_round)

    def _should_stop(self) -> bool:
        loop, state = self.args.loop, self.state
        stalled = [
            learner.role.name
            for learner in self.learners
            if loop.monitor in (learner.role.name, "both")
            and learner.scores[state.round]
            and state.round - max(0, learner.best_round) >= (self.patience or math.inf)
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
            arms = Arms(learner, self.updates, self.gold if self.args.loop.gold_only else [])
            conclude(arms, self.search if learner.role is self.reader else None, self.metrics, self.is_resumed)
        for note in zero_scores(self.metrics):
            logger.warning(note)
        self.metrics["reader"]["abstains"] = self.reader.can_abstain
        folder, hub = self.folder, self.args.hub
        metrics = folder.write_metrics(self.metrics)
        folder.write_rows(folder.synthetic, self.synthetic)
        folder.write_trained(self.gold + self.synthetic)
        for name in saved_roles(metrics):
            folder.write_text(folder.card(name), partial(render_card, folder, name))
        folder.write_text(folder.report, partial(render_report, folder))
        if hub.name is not None:
            with _warning_only(f"The run is whole; try `hfselftrain push {folder.path} {hub.name}`."):
                logger.info("Pushed %s.", ", ".join(self.push_to_hub(hub.name, private=hub.private, data=hub.data)))
        for callback in self.callbacks:
            callback.on_train_end(self.state, metrics)
        return metrics


@contextmanager
def _warning_only(advice: str) -> Iterator[None]:
    """A failed upload must not cost the run."""
    try:
        yield
    except UsageError as error:
        logger.warning("%s. %s", error, advice)
