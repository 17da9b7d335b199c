"""Writing a run's folder. Every write is atomic; only the main process touches the disk, and tells the others."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..data.schema import Example
from ..distributed import on_disk, on_main
from ..errors import UsageError
from .formats import FORMAT, INPUTS_FORMAT, read_inputs, read_object
from .layout import Run, read_rows, share_like_folder
from .trained import trained_sentences

Result = TypeVar("Result")


class RunWriter(Run):
    def __init__(self, path: str, overwrite: bool) -> None:
        super().__init__(path)
        on_main(self.check_free)
        self.overwrite, self.lock = overwrite, self.rounds / ".lock"
        self.finished: dict[str, Any] = {}  # the result of each finished stage

    @contextmanager
    def claimed(self) -> Iterator[dict[str, Any] | None]:
        """Hold the folder against other runs. Gives the inputs of the run to resume, if there is one."""
        lock = filelock.FileLock(self.lock, blocking=False)  # the system frees it if we are killed

        def claim() -> tuple[dict[str, Any] | None, dict[str, Any]]:
            self.check_free()
            self.rounds.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise UsageError(f"another run is using output_dir '{self.path}'") from None
            files = [] if self.overwrite else self.stages.glob("*.json")
            stages = {path.stem: read_object(path) for path in files}
            return (read_inputs(self.inputs) if stages else None), stages

        try:
            inputs, self.finished = self.on_disk(claim)
            yield inputs
        finally:
            lock.release()

    def begin(self, inputs: Mapping[str, Any]) -> None:
        """Remove an earlier run, and record what the new one starts from."""

        def remove() -> None:
            if self.stages.exists():  # first and at once, so that a half-removed run never looks resumable
                _remove(self.rounds / ".stages")
                self.stages.rename(self.rounds / ".stages")
            _remove(*self.results(), *(set(self.rounds.iterdir()) - {self.lock, self.inputs}))

        self.on_disk(remove)
        self.write_rows(self.inputs, [{"format": INPUTS_FORMAT, **inputs}])
        self.write_rows(self.synthetic, [])

    def stage(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Do the work, unless an earlier attempt finished it. Every process gets the main one's result."""
        if name not in self.finished:
            result = json.dumps(work())
            self.write_text(self.stages / f"{name}.json", lambda: result)
            self.finished[name] = json.loads(on_main(lambda: result))
        return self.finished[name]

    def write_text(self, path: Path, text: Callable[[], str | Iterable[str]]) -> None:
        """`text` gives it whole or in parts, and is called only where it is written."""

        def write(partial: Path) -> None:
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines([parts] if isinstance(parts := text(), str) else parts)

        self.write(path, write)

    def write_rows(self, path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
        self.write_text(path, lambda: (json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def read_rows(self, path: Path) -> list[dict[str, Any]]:
        return self.on_disk(lambda: list(read_rows(path)))

    def write_metrics(self, metrics: Mapping[str, Any]) -> dict[str, Any]:
        """Returns them as written."""
        written = {"format": FORMAT, **metrics}
        self.write_text(self.metrics, lambda: [json.dumps(written, indent=2), "\n"])
        return written

    def write_trained(self, rows: Iterable[Example]) -> None:
        self.write_rows(self.trained, [{"format": FORMAT, "sentences": trained_sentences(rows)}])

    def write_weights(self, name: str, weights: Mapping[str, Tensor]) -> None:
        packed = {key: tensor.contiguous() for key, tensor in weights.items()}
        self.write(self.weights(name), lambda partial: save_file(packed, partial, {"crc32": _checksum(packed)}))

    def read_weights(self, name: str) -> dict[str, Tensor] | None:
        def read() -> dict[str, Tensor]:
            with suppress(SafetensorError), safe_open(path, "pt") as file:
                weights, stored = load_file(path), (file.metadata() or {}).get("crc32")  # the first release stored none
                if stored is None or stored == _checksum(weights):
                    return weights
            raise UsageError(f"{path} is damaged; start again with --overwrite=true")

        path = self.weights(name)
        return self.on_disk(lambda: read() if path.exists() else None)

    def redo_if_changed(self, stage: str, *others: str) -> None:
        """If a file that a finished stage wrote is not as it was, forget it and the stages that start like `others`."""
        sizes = self.finished.get(stage, {}).get("files", {})
        if self.on_disk(lambda: self.sizes(self.path / name for name in sizes) != sizes):
            self.finished = {
                name: done for name, done in self.finished.items() if not name.startswith((stage, *others))
            }

    def sizes(self, paths: Iterable[Path]) -> dict[str, int]:
        return {path.relative_to(self.path).as_posix(): path.stat().st_size for path in paths if path.exists()}

    def remove(self, pattern: Path, but: Collection[str | None] = ()) -> None:
        """The files that a path with * in its name matches, but for those with these stems."""
        self.on_disk(lambda: _remove(*(path for path in pattern.parent.glob(pattern.name) if path.stem not in but)))

    def on_disk(self, work: Callable[[], Result]) -> Result:
        return on_disk(work, f"output_dir '{self.path}'", "; once that is repaired, the same command resumes the run")

    def write(self, path: Path, write: Callable[[Path], None]) -> None:
        """`write` makes the file or folder under another name, which then takes the place of `path`."""
        partial, old = self.rounds / ".partial", self.rounds / ".old"

        def replace() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                _remove(partial)
                write(partial)
                for written in filter(Path.is_file, (partial, *partial.rglob("*"))):
                    share_like_folder(written)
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


def _checksum(weights: Mapping[str, Tensor]) -> str:
    total = 0
    for name in sorted(weights):
        total = zlib.crc32(weights[name].flatten().view(torch.uint8).numpy().data, total)
    return str(total)
