"""The processes of a launch, and the one helper that shares a `Dataset.map` among them."""

import atexit
import logging
import time
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset, Features, Value, concatenate_datasets, is_progress_bar_enabled
from safetensors import SafetensorError

from .data.schema import Example, batch_rows
from .errors import UsageError
from .seeds import derive_seed

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

CHUNK_SIZE = 256
SILENT_SECONDS = 60  # where no bar is drawn, as in a log, a line shows the progress this often
NUMBER = Value("float64")


def has_accelerator() -> bool:
    return torch.accelerator.is_available()


def supports_bf16() -> bool:
    if has_accelerator():
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def processes() -> PartialState:
    # Without cpu=True, processes launched on a machine with no GPU would each run alone.
    had_group = dist.is_available() and dist.is_initialized()
    state = PartialState(cpu=not has_accelerator())
    if state.backend == "gloo" and not had_group:
        atexit.register(_leave_group)
    return state


def _leave_group() -> None:
    """Gloo's threads would outlive the interpreter, and can then abort a process that has done its work."""
    if dist.is_initialized():
        dist.destroy_process_group()


def on_main(work: Callable[[], Result]) -> Result:
    """Work that the main process does for all. Each gets its result, or its UsageError."""
    state = processes()
    if state.num_processes == 1:
        return work()
    outcome: list[Any] = []
    if state.is_main_process:
        try:
            outcome = [work()]
        except UsageError as error:
            outcome = [error]
    (result,) = gather_object(outcome)
    if isinstance(result, UsageError):
        raise result
    return result


def sharded_map(
    dataset: Dataset,
    function: Callable[[list[Example]], list[dict[str, Any]]],
    features: Mapping[str, Any],
    *,
    description: str,
    seed: int = 0,
) -> Dataset:
    """Map chunks of rows to any number of new rows. Every process gets them all, in order.

    Chunks and their seeds are fixed, so the result does not depend on the number of processes, and
    the caller's random state is left as it was.
    """
    state, schema = processes(), Features(features)
    chunks = -(-len(dataset) // CHUNK_SIZE)
    first, last = (
        min(len(dataset), CHUNK_SIZE * (chunks * rank // state.num_processes))
        for rank in (state.process_index, state.process_index + 1)
    )
    reported = time.monotonic()

    def map_chunk(batch: dict[str, list[Any]], indices: list[int]) -> dict[str, list[Any]]:
        nonlocal reported
        if not is_progress_bar_enabled() and time.monotonic() - reported >= SILENT_SECONDS:
            logger.info("%s: %d of %d.", description, indices[0], last - first)
            reported = time.monotonic()
        with torch.random.fork_rng(devices=[state.device] if state.device.type == "cuda" else []):
            torch.manual_seed(derive_seed(seed, first + indices[0]))
            rows = function(batch_rows(batch))
        return {name: [row[name] for row in rows] for name in schema}

    shards = []
    if last > first:
        mapped = dataset.select(range(first, last), keep_in_memory=True).map(
            map_chunk,
            batched=True,
            batch_size=CHUNK_SIZE,
            with_indices=True,
            remove_columns=dataset.column_names,
            features=schema,
            keep_in_memory=True,
            new_fingerprint=uuid.uuid4().hex,  # the result depends on weights: never hash them, never reuse it
            desc=description,
        )
        shards = [mapped] if len(mapped) else []
    shards = gather_object(shards)
    return concatenate_datasets(shards) if shards else Dataset.from_dict({name: [] for name in schema}, features=schema)


def on_disk(work: Callable[[], Result], place: str, advice: str = "") -> Result:
    """`on_main`, with a message that names the place where the disk fails."""

    def guarded() -> Result:
        try:
            return work()
        except (OSError, SafetensorError) as error:
            raise UsageError(f"{place} cannot be used: {getattr(error, 'strerror', None) or error}{advice}") from error

    return on_main(guarded)
