"""A run's folder. Every write is atomic; only the main process touches the disk, and tells the others."""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import filelock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..data.files import read_json
from ..data.retrieval_sets import TRAINED_FILE
from ..distributed import on_main
from ..errors import UsageError
from ..roles.base import Role
from .arguments import INPUTS_FILE, SelfTrainingArguments

Result = TypeVar("Result")

FORMAT = 1
ENTRIES = (
    "recipe.yaml",
    "metrics.json",
    "synthetic.jsonl",
    "reader",
    "generator",
    "predictions",
    "report.html",
    TRAINED_FILE,
)
LOCK_FILE = "rounds/.lock"


class RunFolder:
    def __init__(self, args: SelfTrainingArguments) -> None:
        on_main(args.check_output_dir)
        self.args = args
        self.path = Path(args.output_dir).expanduser()
        self.rounds = self.path / "rounds"
        self.stages: dict[str, Any] = {}  # the result of each finished stage

    @contextmanager
    def claimed(self) -> Iterator[dict[str, Any] | None]:
        """Hold the folder against other runs. Gives the inputs of the run to go on with, if there is one."""
        lock = filelock.FileLock(self.path / LOCK_FILE, blocking=False)  # the system frees it if we are killed

        def claim() -> tuple[dict[str, Any] | None, dict[str, Any]]:
            self.args.check_output_dir()
            self.rounds.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise UsageError(f"another run is using output_dir '{self.path}'") from None
            files = [] if self.args.overwrite else self.rounds.glob("stages/*.json")
            stages = {path.stem: _read_object(path) for path in files}
            return (_read_object(self.path / INPUTS_FILE) if stages else None), stages

        try:
            inputs, self.stages = self.on_disk(claim)
            yield inputs
        finally:
            lock.release()

    def clear(self, inputs: Mapping[str, Any]) -> None:
        """Remove an earlier run, and record what the new one starts from."""

        def remove() -> None:
            stages, kept = self.rounds / "stages", (self.path / LOCK_FILE, self.path / INPUTS_FILE)
            if stages.exists():  # first and at once, so that a half-removed run never looks resumable
                _remove(self.rounds / ".stages")
                stages.rename(self.rounds / ".stages")
            for entry in (*(self.path / name for name in ENTRIES), *self.rounds.iterdir()):
                if entry not in kept:
                    _remove(entry)

        self.on_disk(remove)
        self.write_text(INPUTS_FILE, lambda: [json.dumps({"format": FORMAT, **inputs})])

    def stage(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Do the work, unless an earlier attempt finished it. Every process gets the main one's result."""
        if name not in self.stages:
            result = json.dumps(work())
            self.write_text(f"rounds/stages/{name}.json", lambda: [result])
            self.stages[name] = json.loads(on_main(lambda: result))
        return self.stages[name]

    def write_text(self, name: str, lines: Callable[[], Iterable[str]]) -> None:
        def write(partial: Path) -> None:
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(lines())

        self._replace(name, write)

    def write_rows(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        self.write_text(name, lambda: (json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def read_rows(self, name: str) -> list[dict[str, Any]]:
        return self.on_disk(lambda: [record.fields for record in read_json(str(self.path / name))])

    def write_metrics(self, metrics: Mapping[str, Any]) -> None:
        self.write_text("metrics.json", lambda: [json.dumps({"format": FORMAT, **metrics}, indent=2), "\n"])

    def write_role(self, role: Role) -> None:
        self._replace(role.name, role.save_pretrained)

    def write_weights(self, name: str, weights: Mapping[str, Tensor]) -> None:
        packed = {key: tensor.contiguous() for key, tensor in weights.items()}
        self._replace(f"rounds/weights/{name}.safetensors", lambda partial: save_file(packed, partial))

    def read_weights(self, name: str) -> dict[str, Tensor] | None:
        path = self.rounds / f"weights/{name}.safetensors"
        return self.on_disk(lambda: load_file(path) if path.exists() else None)

    def remove(self, pattern: str, but: Collection[str] = ()) -> None:
        """The working files that match, but for those with these stems."""
        self.on_disk(lambda: _remove(*(path for path in self.rounds.glob(pattern) if path.stem not in but)))

    def on_disk(self, work: Callable[[], Result]) -> Result:
        def guarded() -> Result:
            try:
                return work()
            except (OSError, SafetensorError) as error:
                cause = getattr(error, "strerror", None) or error
                advice = "once that is mended, the same command goes on from the last finished stage"
                raise UsageError(f"output_dir '{self.path}' cannot be used: {cause}; {advice}") from error

        return on_main(guarded)

    def _replace(self, name: str, write: Callable[[Path], None]) -> None:
        path, partial, old = self.path / name, self.rounds / ".partial", self.rounds / ".old"

        def replace() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                _remove(partial)
                write(partial)
                for written in filter(Path.is_file, (partial, *partial.rglob("*"))):
                    with written.open("rb+") as file:
                        os.fsync(file.fileno())
                if path.is_dir():  # a folder cannot be replaced in one step
                    _remove(old)
                    path.rename(old)
                partial.replace(path)
            finally:
                _remove(partial, old)

        self.on_disk(replace)


def _remove(*paths: Path) -> None:
    for path in paths:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def _read_object(path: Path) -> dict[str, Any]:
    record = next(read_json(str(path)), None)
    if record is None or record.get("format", int, FORMAT) > FORMAT:
        raise UsageError(f"{path} is empty, or was written by a newer hfselftrain")
    return record.fields
