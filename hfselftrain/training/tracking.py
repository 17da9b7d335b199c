"""`report_to` for a whole run: one session of each integration, with steps that go on from round to round."""

import copy
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.integrations import get_reporting_integration_callbacks

from ..errors import UsageError

EVAL_PREFIX = "eval_"  # the integrations put these keys under eval/, and all others under train/


def seconds_since(began: float) -> float:
    return round(time.monotonic() - began, 1)


class Tracker:
    """Each stage has a fresh Trainer, which would open its own session and count from step 0."""

    def __init__(self, output_dir: str) -> None:
        self.output_dir = output_dir
        self.integrations: dict[str, TrainerCallback] = {}
        self.opened: dict[str, dict[str, Any]] = {}  # the arguments that each one's session began with
        self.steps: Counter[str] = Counter()  # so far, by curve

    def add(self, names: list[str], section: str) -> None:
        try:
            for name, kind in zip(names, get_reporting_integration_callbacks(names), strict=True):
                if name not in self.integrations:
                    self.integrations[name] = kind()
        except (RuntimeError, ValueError, ImportError) as error:
            raise UsageError(f"{section}.report_to: {error}") from error

    def open(self, names: list[str], args: TrainingArguments, state: TrainerState, model: Any) -> None:
        for name in names:
            if name not in self.opened:
                moved = copy.copy(args)
                moved.output_dir = self.output_dir
                self.opened[name] = {"args": moved, "state": state, "control": TrainerControl(), "model": model}
                self.integrations[name].on_train_begin(**self.opened[name])

    def log(self, curve: str, values: Mapping[str, Any], step_in_stage: int = 0) -> None:
        logs = {
            f"{EVAL_PREFIX * key.startswith(EVAL_PREFIX)}{curve}/{key.removeprefix(EVAL_PREFIX)}": value
            for key, value in values.items()
        }
        for name, session in self.opened.items():
            state = copy.copy(session["state"])
            state.global_step = self.steps[curve] + step_in_stage
            self.integrations[name].on_log(**{**session, "state": state}, logs=logs)

    def close(self) -> None:
        while self.opened:
            name, session = self.opened.popitem()
            self.integrations[name].on_train_end(**session, processing_class=None)


class TrackStage(TrainerCallback):
    """Passes one Trainer's logs on to the run's tracker."""

    def __init__(self, tracker: Tracker, names: list[str], curve: str) -> None:
        self.tracker, self.names, self.curve = tracker, names, curve

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.tracker.open(self.names, args, state, kwargs["model"])

    def on_log(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        if self.names:
            self.tracker.log(self.curve, kwargs["logs"], state.global_step)

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.tracker.steps[self.curve] += state.global_step
