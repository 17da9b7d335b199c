"""What a run starts from. A stopped run resumes only if all of it is unchanged."""

import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from datasets import Dataset

from ..data.config import recorded
from ..data.schema import iter_rows
from ..distributed import processes, supports_bf16
from ..errors import UsageError
from ..reporting.cards import hub_id
from ..retrieval.retriever import LEXICAL
from ..roles.base import Role
from .arguments import DATA_KEYS, SelfTrainingArguments
from .learner import Learner

NAMED_CHANGES = 5


@dataclasses.dataclass
class RunInputs:
    args: SelfTrainingArguments
    learners: Sequence[Learner]
    teacher: Role | None
    retriever: Role | None
    data_sources: Mapping[str, Any]
    data_digests: Mapping[str, Mapping[str, str]]
    weights_digests: Mapping[str, str | None]

    def recipe(self) -> dict[str, Any]:
        """All settings, resolved."""
        args, teacher = self.args, {} if self.teacher is None else self.teacher.settings()
        roles = {
            learner.role.name: {**learner.role.settings(), "training": learner.training, "update": learner.update}
            for learner in self.learners
        }
        return {
            "task": self.learners[0].role.task,
            "output_dir": args.output_dir,
            "cache_dir": args.cache_dir,
            "seed": args.seed,
            "data": recorded({**self.data_sources, **{key: getattr(args, key) for key in DATA_KEYS}}),
            **roles,
            "retriever": {"model": LEXICAL} if self.retriever is None else self.retriever.settings(),
            "teacher": {key: value for key, value in teacher.items() if key in ("model", "config", "prompts")},
            "oracle": args.oracle.settings(),
            "loop": dataclasses.asdict(args.loop),
        }

    def origins(self) -> dict[str, Any]:
        """The Hub ids among the models and the training data."""
        given = (self.data_sources.get(part) for part in ("train", "unlabeled"))
        sources = [item for source in given for item in (source if isinstance(source, list) else [source])]
        models = {name: role and hub_id(role.source) for name, role in self._roles().items()}
        return {**models, "datasets": list(dict.fromkeys(filter(None, map(hub_id, sources))))}

    def settle(self, earlier: Mapping[str, Any] | None) -> dict[str, Any]:
        """The record of the inputs. A stopped run's must be the same, and its precision and engine are taken up."""
        settings = {**self.recipe(), "output_dir": None, "cache_dir": None, "processes": processes().num_processes}
        settings["data"] = {key: settings["data"][key] for key in DATA_KEYS}  # files count by their content
        record = {"settings": settings, "data": self.data_digests, "weights": self.weights_digests}
        machine: dict[str, Any] = {"bf16": supports_bf16()} if earlier is None else dict(earlier["machine"])
        if earlier is not None:
            _refuse_changes(earlier, record, self.args.output_dir)
            if machine["bf16"] and not supports_bf16():
                raise UsageError(f"the run in '{self.args.output_dir}' began in bf16, which this machine does not have")
        for learner in self.learners:
            learner.bf16 = machine["bf16"]
        for name, role in self._roles().items():
            machine[name] = {} if role is None else role.backend.pin_machine(machine.get(name, {}))
        return {**record, "machine": machine}

    def _roles(self) -> dict[str, Role | None]:
        return {**{learner.role.name: learner.role for learner in self.learners}, "teacher": self.teacher}


def dataset_digests(dataset: Dataset | None) -> dict[str, str]:
    """One for each document, in their order."""
    digests: dict[str, Any] = defaultdict(hashlib.sha256)
    for row in iter_rows(dataset) if dataset is not None else ():
        row.pop("unplaced", None)  # a path
        digests[row["document"]].update(json.dumps(row).encode())
    return {document: digest.hexdigest()[:16] for document, digest in digests.items()}


def _refuse_changes(before: Mapping[str, Any], now: Mapping[str, Any], output_dir: str) -> None:
    now = json.loads(json.dumps(now))
    changes = [
        *(change for part in now["data"] for change in _data_changes(part, before["data"][part], now["data"][part])),
        *_setting_changes(before["settings"], now["settings"]),
    ]
    changes = changes or [
        f"the {name}'s starting weights differ"
        for name, digest in now["weights"].items()
        if before["weights"][name] != digest
    ]
    if changes:
        raise UsageError(
            f"output_dir '{output_dir}' already holds a run with other inputs: {_some(changes, '; ')}. "
            "Choose another folder, or add --overwrite=true to start again"
        )


def _data_changes(part: str, before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    kinds = {
        "edited": [name for name in now if before.get(name, now[name]) != now[name]],
        "added": [name for name in now if name not in before],
        "removed": [name for name in before if name not in now],
    }
    yield from (
        f"in data.{part}, {kind}: {_some(list(map(repr, names)), ', ')}" for kind, names in kinds.items() if names
    )
    if not any(kinds.values()) and list(before) != list(now):
        yield f"data.{part} is in another order"


def _setting_changes(before: Mapping[str, Any], now: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key in {**before, **now}:
        old, new = before.get(key), now.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _setting_changes(old, new, f"{prefix}{key}.")
        elif old != new:
            yield f"{prefix}{key} was {json.dumps(old)} and is now {json.dumps(new)}"


def _some(items: Sequence[str], separator: str) -> str:
    more = len(items) - NAMED_CHANGES
    return separator.join(items[:NAMED_CHANGES]) + f" and {more} more" * (more > 0)
