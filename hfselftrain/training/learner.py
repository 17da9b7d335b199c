"""A role as it goes through the rounds: its updates, its dev scores and its best weights."""

import copy
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from transformers import TrainingArguments

from ..backends.batching import Feature
from ..data.schema import Example, iter_rows
from ..distributed import supports_bf16
from ..errors import UsageError
from ..metrics.base import Evaluation, mean_of_counts
from ..metrics.gain import Counts
from ..roles.base import Role
from ..seeds import derive_seed
from .cache import Entry
from .context import RunContext
from .steps import check_training_fields, take_steps, training_arguments
from .tracking import TrackStage, seconds_since

START = -1  # the "round" of a trained model as it was given

Weights = dict[str, Tensor]


class Learner:
    def __init__(self, role: Role, run: RunContext) -> None:
        self.role, self.run, self.loop, self.folder, self.tracker = role, run, run.args.loop, run.folder, run.tracker
        training, update = (getattr(run.args, f"{role.name}_{section}", {}) for section in ("training", "update"))
        self.restarts = self.loop.restart and role.name == "reader"
        self.curve = role.name  # what its logs, stages and weights are named after
        self.bf16 = supports_bf16()
        check_training_fields(training, f"{role.name}.training.")
        check_training_fields(update, f"{role.name}.update.")
        defaults = (run.is_first_release and role.first_release_training) or role.default_training
        self.training = {**self._own(defaults), **training}
        # The role's own update settings fill in only what the user left open. They are not for fresh weights.
        own_update = {} if self.restarts else self._own(role.default_update)
        left_open = {key: value for key, value in own_update.items() if key not in training}
        self.update = {**left_open, **update}
        for round, section in enumerate(("training", "update")):  # a bad value is found now, not after round 0
            self.tracker.add(list(self._arguments(round).report_to or ()), f"{role.name}.{section}")
        self.steps: dict[int, list[int]] = {}  # per round, of each stage
        self.weights: dict[int, Weights] = {}  # of the start, round 0 and the kept round
        self.scores: dict[int, dict[str, float]] = {}  # on dev, by round
        self.counts: dict[int, Counts] = {}  # likewise, for each dev passage; empty unless the metric is a mean
        self.latest_counts: Counts = {}
        self.files: dict[int, str | None] = {}  # where each round's weights are; None for the start's
        self.best_round = 0  # on dev
        self.kept_round = 0  # the one that is saved: the best, or the last
        self.fresh: Weights | None = None  # what each round starts from, if it restarts
        self.checked: tuple[dict[str, float], Weights] | None = None  # dev scores, while the weights stay the same

    def run_round(
        self,
        stages: Sequence[Sequence[Example]],
        round: int,
        publish: Callable[["Learner", int], None] | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """`fit`, then score dev; or take up what a stopped run left of that. Gives `steps`, `dev` and `seconds`."""
        name, previous = f"{self.curve}-{'start' if round == START else round}", self.files.get(round - 1)
        if self.restarts and self.fresh is None:
            self.fresh = self._snapshot()

        def fit_and_score() -> Entry:
            if self.checked is not None:
                self._check_whole(self.checked[1])
            began = time.monotonic()
            self.fit(stages, round, **options)
            seconds, began = {"fit": seconds_since(began)}, time.monotonic()
            if self.checked is None:
                self.role.calibrate(self.run.splits.dev)
                is_scored = self.run.can_score(self.role, "dev")
                dev = self.run.evaluation(self.role, self.run.splits.dev, quick=True) if is_scored else Evaluation({})
                is_mean = dev.metric_of_counts is mean_of_counts
                self.latest_counts = {key: row.tolist() for key, row in dev.passage_counts.items() if is_mean}
                self.checked = dev.metrics, self._snapshot()
            seconds["evaluate"] = seconds_since(began)
            self.keep(round, *self.checked)
            done = {
                "steps": self.steps[round],
                "dev": self.checked[0],
                "counts": self.latest_counts,
                "seconds": seconds,
            }
            return done, self.checked[1] if any(done["steps"]) else {}

        def inputs() -> Iterable[Any]:
            later = [round, self.update, self.restarts, options] if round else []
            # The entry holds a dev score, and dev may have been generated since the run began.
            scored_on = chain(iter_rows(self.run.splits.dev), self.run.index.keys if self.run.index else ())
            return chain([self.training, self.bf16, self.loop.start_share, *later], *stages, scored_on)

        def work() -> dict[str, Any]:
            is_shared = round == 0 or self.curve != self.role.name  # runs with other oracles have the same control
            done, weights = self.run.cache.get(self.role, inputs, fit_and_score) if is_shared else fit_and_score()
            if round not in self.scores:  # another run did the work
                self._take_up(round, done, weights)
            self.tracker.log(self.curve, {f"eval_{key}": value for key, value in done["dev"].items()})
            if weights:
                self.folder.write_weights(name, weights)
            if publish is not None:
                publish(self, round)
            return done

        was_finished = name in self.folder.finished
        done = self.folder.stage(name, work)
        self.counts[round] = done.get("counts", {})
        self.files[round] = name if any(done["steps"]) else previous
        if was_finished:
            self._take_up(round, done, self.folder.read_weights(name) or {})
        else:
            kept = [self.files.get(number) for number in (0, self.kept_round, round)]
            self.folder.remove(self.folder.weights(f"{self.curve}-*"), but=kept)
        return done

    def fit(
        self, stages: Sequence[Iterable[Example]], round: int, *, steps: Sequence[int] = (), label: str = "Round"
    ) -> None:
        """Train on each stage's rows in turn: round 0 with the `training` settings, later ones with `update`."""
        if round > 0 and self.fresh:
            self.restore(self.fresh, calibrate=False)
        self.steps[round] = [
            self._fit_stage(rows, round, stage, steps[stage] if steps else None, label)
            for stage, rows in enumerate(stages)
        ]
        if self.loop.start_share and START in self.weights and any(self.steps[round]):
            with torch.no_grad():
                for name, tensor in self._tensors().items():
                    if tensor.is_floating_point():
                        tensor.lerp_(self.weights[START][name].to(tensor.device), self.loop.start_share)

    def keep(self, round: int, dev: dict[str, float], weights: Weights) -> None:
        """Hold on to the weights if they are to be saved. A tie goes to the earlier round."""
        best, metric = self.scores.get(self.best_round), self.role.metric
        self.scores[round], self.weights[round] = dev, weights
        # With no dev score to go by, training on the labels is taken to help, and later rounds are not.
        if best is None or (dev[metric] > best[metric] if dev else round == 0 and any(self.steps.get(0, ()))):
            self.best_round = round
        self.kept_round = round if self.loop.keep == "last" else self.best_round
        self.weights = {kept: state for kept, state in self.weights.items() if kept <= 0 or kept == self.kept_round}

    def control(self) -> "Learner":
        """A learner of the same role that has come as far as round 0, and goes on under its own name."""
        control = copy.copy(self)
        control.curve = f"{self.curve}_gold_only"
        control.tracker.steps[control.curve] = sum(self.steps[0])
        control.steps, control.files = {0: self.steps[0]}, {0: self.files[0]}
        control.weights, control.scores, control.counts = {}, {}, dict(self.counts)
        for round in sorted(self.weights.keys() & {START, 0}):
            control.keep(round, self.scores[round], self.weights[round])
        control.restore(self.weights[0])
        return control

    def is_changed_in(self, first: int, last: int) -> bool:
        """Whether any of those rounds took a step."""
        return any(any(steps) for round, steps in self.steps.items() if first <= round <= last)

    def restore(self, weights: Weights, calibrate: bool = True) -> None:
        self.checked = None
        self._check_whole(weights)
        with torch.no_grad():
            for name, tensor in self._tensors().items():
                tensor.copy_(weights[name])
        if calibrate:
            self.role.calibrate(self.run.splits.dev)

    def _check_whole(self, weights: Weights) -> None:
        if weights.keys() != self._tensors().keys():
            needed = (self.files.get(round) for round in (0, self.kept_round, max(self.files, default=0)))
            paths = dict.fromkeys(self.folder.weights(name) for name in needed if name)
            lost = ", ".join(str(path) for path in paths if not path.exists()) or self.folder.rounds
            raise UsageError(f"the run has lost weights that it needs ({lost}); start again with --overwrite=true")

    def _take_up(self, round: int, done: Mapping[str, Any], weights: Weights) -> None:
        self.steps[round] = done["steps"]
        self.tracker.steps[self.curve] += sum(done["steps"])
        if any(done["steps"]):
            self.role.is_trained = True
            if weights:  # those that are gone were neither the best nor the latest, so nothing will ask for them
                self.restore(weights)
        else:
            weights = self._snapshot() if self.checked is None else self.checked[1]
            self.role.calibrate(self.run.splits.dev)
        self.checked, self.latest_counts = (done["dev"], weights), done.get("counts", {})
        self.keep(round, *self.checked)

    def _snapshot(self) -> Weights:
        return {name: tensor.detach().to("cpu", copy=True) for name, tensor in self._tensors().items()}

    def _own(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        factor = self.role.backend.learning_rate_factor
        return {key: value * factor if key == "learning_rate" else value for key, value in defaults.items()}

    def _tensors(self) -> Weights:
        """What training can change. Under LoRA that is a small part of the model."""
        model = self.role.model
        if model is None or not self.role.trainable:
            return {}
        moving = ((name, tensor) for name, tensor in model.named_parameters() if tensor.requires_grad)
        statistics = ((name, tensor) for name, tensor in model.named_buffers() if "running_" in name)
        return dict(chain(moving, statistics))

    def _fit_stage(self, rows: Iterable[Example], round: int, stage: int, steps: int | None, label: str) -> int:
        if self.role.model is None or not self.role.trainable or steps == 0:
            return 0
        arguments = self._arguments(round, stage, {} if steps is None else {"max_steps": steps})
        if arguments.max_steps <= 0 and not arguments.num_train_epochs:
            return 0
        features = self._features(rows)
        if not features:
            return 0
        dev = iter_rows(self.run.splits.dev)
        dev_features = None if arguments.eval_strategy == "no" else self._features(self.run.training_rows(dev))
        description = f"{label} {round}, {self.role.name}{', on gold' if stage else ''}"
        self.checked, self.role.is_trained = None, True
        tracking = TrackStage(self.tracker, list(arguments.report_to or ()), self.curve)
        arguments.report_to = []
        callbacks = [*self.run.step_callbacks, tracking]
        return take_steps(self.role, features, arguments, description, callbacks, dev_features)

    def _features(self, rows: Iterable[Example]) -> list[Feature]:
        """In the rows' order, but made passage by passage, so that each passage is split into words once."""
        by_passage = sorted(enumerate(rows), key=lambda entry: entry[1]["passage_id"])
        groups = {place: self.role.features(row) for place, row in by_passage}
        return [feature for place in range(len(groups)) for feature in groups[place]]

    def _arguments(self, round: int, stage: int = 0, fixed: Mapping[str, Any] | None = None) -> TrainingArguments:
        fields = {**self.training, **(self.update if round else {}), **(fixed or {})}
        section = f"{self.role.name}.{'update' if round else 'training'}"
        seed = derive_seed(self.run.args.seed, self.role.name, round) + stage
        return training_arguments(fields, str(self.folder.rounds), seed % 2**32, section, self.bf16)
