"""A role as it goes through the rounds: its updates, its dev scores and its best weights."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import TrainerCallback, TrainingArguments

from ..data.schema import Example, iter_rows
from ..readers.base import Reader
from ..roles.base import Role
from ..seeds import derive_seed
from .steps import check_fields, take_steps, training_arguments
from .tracking import Tracker, TrackStage

START = -1  # the "round" of a trained model as it was given
LORA_SPEED_UP = 10  # adapters start at zero and need a higher learning rate than whole weights

Weights = dict[str, Tensor]


class Learner:
    def __init__(
        self,
        role: Role,
        training: Mapping[str, Any],
        update: Mapping[str, Any],
        *,
        dev: Dataset,
        seed: int,
        work_folder: Path,
        tracker: Tracker,
        start_share: float = 0.0,
        callbacks: Sequence[TrainerCallback] = (),
    ) -> None:
        self.role, self.dev, self.seed, self.work_folder, self.callbacks = role, dev, seed, work_folder, callbacks
        self.start_share, self.tracker = start_share, tracker
        self.curve = role.name  # what its values are logged under
        check_fields(training, f"{role.name}.training.")
        check_fields(update, f"{role.name}.update.")
        self.training = {**self._own(role.default_training), **training}
        # The role's own update settings fill in only what the user left open.
        left_open = {key: value for key, value in self._own(role.default_update).items() if key not in training}
        self.update = {**left_open, **update}
        for round, section in enumerate(("training", "update")):  # a bad value is found now, not after round 0
            tracker.add(list(self._arguments(round).report_to or ()), f"{role.name}.{section}")
        self.steps: dict[int, list[int]] = {}  # per round, of each stage
        self.weights: dict[int, Weights] = {}  # of the start, round 0 and the best round
        self.best_round = 0
        self.best_score = float("-inf")
        self.checked: tuple[dict[str, float], Weights] | None = None  # dev scores, while the weights stay the same

    def fit(
        self, stages: Sequence[Iterable[Example]], round: int, *, steps: Sequence[int] = (), label: str = "Round"
    ) -> None:
        """Train on each stage's rows in turn: round 0 with the `training` settings, later ones with `update`."""
        self.steps[round] = [
            self._fit_stage(rows, round, stage, steps[stage] if steps else None, label)
            for stage, rows in enumerate(stages)
        ]
        if self.start_share and START in self.weights and any(self.steps[round]):
            with torch.no_grad():
                for name, tensor in self._tensors().items():
                    if tensor.is_floating_point():
                        tensor.lerp_(self.weights[START][name].to(tensor.device), self.start_share)

    def check(self, round: int) -> dict[str, float]:
        """Score dev, and keep the weights if they are the best so far. A tie goes to the earlier round."""
        if self.checked is None or self.role.model is None:
            self.calibrate()
            weights = {name: tensor.detach().to("cpu", copy=True) for name, tensor in self._tensors().items()}
            self.checked = self.role.evaluation(self.dev, quick=True).metrics, weights
        metrics, self.weights[round] = self.checked
        self.tracker.log(self.curve, {f"eval_{key}": value for key, value in metrics.items()})
        if metrics[self.role.metric] > self.best_score:
            self.best_round, self.best_score = round, metrics[self.role.metric]
        self.weights = {kept: state for kept, state in self.weights.items() if kept <= 0 or kept == self.best_round}
        return metrics

    def restore(self, weights: Weights) -> None:
        self.checked = None
        with torch.no_grad():
            for name, tensor in self._tensors().items():
                tensor.copy_(weights[name])
        self.calibrate()

    def calibrate(self) -> None:
        if isinstance(self.role, Reader):
            self.role.calibrate(self.dev)

    def _own(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        factor = 1 if getattr(self.role, "lora", None) is None else LORA_SPEED_UP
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
        features = [feature for row in rows for feature in self.role.features(row)]
        if not features:
            return 0
        dev_features = None
        if arguments.eval_strategy != "no":
            dev_features = [feature for row in iter_rows(self.dev) for feature in self.role.features(row)]
        description = f"{label} {round}, {self.role.name}{', on gold' if stage else ''}"
        self.checked, self.role.is_trained = None, True
        tracking = TrackStage(self.tracker, list(arguments.report_to or ()), self.curve)
        arguments.report_to = []
        return take_steps(self.role, features, arguments, description, [*self.callbacks, tracking], dev_features)

    def _arguments(self, round: int, stage: int = 0, fixed: Mapping[str, Any] | None = None) -> TrainingArguments:
        fields = {**self.training, **(self.update if round else {}), **(fixed or {})}
        section = f"{self.role.name}.{'update' if round else 'training'}"
        seed = derive_seed(self.seed, self.role.name, round) + stage
        return training_arguments(fields, str(self.work_folder), seed % 2**32, section)
