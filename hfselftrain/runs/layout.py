"""Where a run keeps what, and reading it back."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from ..data.files import read_json, read_text
from ..errors import UsageError
from .formats import INPUTS_FORMAT, read_inputs, read_object

ROLES = ("reader", "generator")  # those that a run trains


class Run:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.recipe = self.path / "recipe.yaml"
        self.metrics = self.path / "metrics.json"
        self.synthetic = self.path / "synthetic.jsonl"
        self.trained = self.path / "trained_sentences.json"
        self.predictions = self.path / "predictions"
        self.index = self.path / "index"  # it holds the user's text
        self.report = self.path / "report.html"  # written last, so it marks a finished run
        self.rounds = self.path / "rounds"  # the working files
        self.inputs = self.rounds / "inputs.json"  # it marks a folder as a run
        self.stages = self.rounds / "stages"

    def role(self, name: str) -> Path:
        return self.path / name

    def card(self, role: str) -> Path:
        return self.role(role) / "README.md"

    def arm_predictions(self, role: str, arm: str) -> Path:
        return self.predictions / f"{role}-{arm}.jsonl"

    def test_counts(self, role: str) -> Path:
        """Each arm's scores by passage, for intervals across runs."""
        return self.rounds / f"{role}-test.jsonl"

    def rows(self, round: int, name: str) -> Path:
        """What a stage of the round made; its scored `candidates`; or, for round 0, the labelled `questions`."""
        return self.rounds / f"{round}/{name}.jsonl"

    def weights(self, name: str) -> Path:
        return self.rounds / f"weights/{name}.safetensors"

    def results(self) -> list[Path]:
        """All that a run writes beside its working files."""
        files = [self.recipe, self.metrics, self.synthetic, self.trained, self.predictions, self.report]
        return [*files, self.index, *map(self.role, (*ROLES, "retriever"))]

    @property
    def is_finished(self) -> bool:
        return self.report.is_file()

    def is_of_first_release(self) -> bool:
        """Whether there are stages to resume from, and that release made them."""
        return any(self.stages.glob("*.json")) and read_object(self.inputs, INPUTS_FORMAT)["format"] < 2

    def recorded_model(self, role: str) -> Any:
        """The one that a run which can be resumed began with, or else None."""
        return read_inputs(self.inputs)["settings"][role].get("model") if any(self.stages.glob("*.json")) else None

    def check_finished(self) -> None:
        if not self.is_finished:
            raise UsageError(f"'{self.path}' is not the folder of a finished run")

    def check_free(self) -> None:
        """Refuse a folder whose contents a run would destroy."""
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"output_dir '{self.path}' is a file")
        # A run that was killed as it began has left only hidden files in rounds/.
        others = (entry for entry in self.path.rglob("*") if not entry.relative_to(self.path).match("rounds/.*"))
        if not self.inputs.is_file() and any(entry != self.rounds for entry in others):
            raise UsageError(
                f"output_dir '{self.path}' is not empty and is not a run (no {self.inputs.name}); choose another folder"
            )

    def read_metrics(self) -> dict[str, Any]:
        return read_object(self.metrics)

    def read_recipe(self) -> dict[str, Any]:
        return yaml.safe_load(read_text(self.recipe))

    def read_trained(self) -> set[str]:
        self.check_finished()
        return set(read_object(self.trained)["sentences"])


def roles_of(metrics: Mapping[str, Any]) -> list[str]:
    return list(metrics["rounds"][0]["dev"])


def saved_roles(metrics: Mapping[str, Any]) -> list[str]:
    return [*roles_of(metrics), *["retriever"] * ("retriever" in metrics)]


def kept_arm(metrics: Mapping[str, Any], role: str) -> str:
    """The arm that was saved. The first release saved the best round, and did not name it."""
    return metrics[role].get("kept") or {-1: "start", 0: "supervised"}.get(metrics[role]["best_round"], "self_trained")


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    return (record.fields for record in read_json(str(path)))


def share_like_folder(file: Path) -> None:
    """safetensors writes its files for their owner alone, whatever the umask."""
    file.chmod(file.parent.stat().st_mode & 0o666)
