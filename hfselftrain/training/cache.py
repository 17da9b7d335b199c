"""Results that runs share through `cache_dir`, each found by a digest of all that it depends on."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .. import __version__
from ..distributed import on_disk, processes
from ..roles.base import Role

Entry = tuple[dict[str, Any], dict[str, Tensor]]  # a result as JSON, and weights
RESULT = "hfselftrain.result"  # the tensor that holds the JSON's bytes


class SharedCache:
    def __init__(self, folder: str | None, run_inputs: Callable[[], Iterable[Any]]) -> None:
        """`run_inputs` gives what every entry of this run depends on. With no folder, nothing is shared."""
        self.folder = Path(folder).expanduser() if folder else None
        self.run_key = folder and _digest([__version__, processes().num_processes, *run_inputs()])

    def get(self, role: Role, inputs: Callable[[], Iterable[Any]], work: Callable[[], Entry]) -> Entry:
        """The result of the role's work, from an earlier run if there is one."""
        if self.folder is None or role.is_users_own():  # what a user's class depends on cannot be known
            return work()
        state = [type(role).__name__, role.task, role.settings(), role.backend.pin_machine({}), weights_digest(role)]
        path = self.folder / f"{role.name}-{_digest([self.run_key, state, *inputs()])}.safetensors"
        place = f"cache_dir '{self.folder}'"
        if (entry := on_disk(lambda: _read(path) if path.exists() else None, place)) is None:
            entry = work()
            on_disk(lambda: _write(path, *entry), place)
        return entry


def weights_digest(role: Role | None) -> str | None:
    if role is None or role.model is None:
        return None
    digest = hashlib.sha256()
    for tensor in role.model.parameters():
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:16]


def _digest(items: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(json.dumps(item, sort_keys=True, default=str).encode() + b"\n")
    return digest.hexdigest()[:32]


def _read(path: Path) -> Entry:
    tensors = load_file(path)
    return json.loads(tensors.pop(RESULT).numpy().tobytes()), tensors


def _write(path: Path, result: dict[str, Any], weights: dict[str, Tensor]) -> None:
    tensors = {name: tensor.contiguous() for name, tensor in weights.items()}
    tensors[RESULT] = torch.frombuffer(bytearray(json.dumps(result).encode()), dtype=torch.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as partial:  # another run may be writing the same entry
        save_file(tensors, os.path.join(partial, "entry"))
        os.replace(os.path.join(partial, "entry"), path)
