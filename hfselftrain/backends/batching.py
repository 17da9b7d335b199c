"""Batches of like length."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

Item = TypeVar("Item")
Result = TypeVar("Result")

Feature = dict[str, Any]  # one training instance; `input_ids` gives its length


def in_batches(
    items: Sequence[Item], lengths: Sequence[int], budget: int, run: Callable[[list[Item]], Sequence[Result] | Tensor]
) -> list[Any]:
    """Run batches of like length and at most `budget` padded tokens, halved when a GPU's memory runs out.

    Results come in the items' order.
    """
    order = sorted(range(len(items)), key=lambda index: -lengths[index])
    results: list[Any] = [None] * len(items)
    start = 0
    while start < len(order):
        batch = order[start : start + max(1, budget // max(1, lengths[order[start]]))]
        try:
            outputs = run([items[index] for index in batch])
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            budget = len(batch) * lengths[order[start]] // 2
            continue
        for index, result in zip(batch, outputs, strict=True):
            results[index] = result
        start += len(batch)
    return results


def on_device(batch: Mapping[str, Tensor], model: Any) -> dict[str, Tensor]:
    device = torch.device("cpu") if model is None else model.device
    if device.type == "cuda":
        return {name: tensor.pin_memory().to(device, non_blocking=True) for name, tensor in batch.items()}
    return {name: tensor.to(device) for name, tensor in batch.items()}


def on_host(tensors: Sequence[Tensor]) -> list[Tensor]:
    """In one transfer: a GPU would wait for each. They may differ only in their first dimension."""
    return list(torch.cat(list(tensors)).cpu().split(list(map(len, tensors)))) if tensors else []


def pad(sequences: Sequence[Sequence[float]], value: int, left: bool = False) -> Tensor:
    """(sequences, longest)"""
    longest = max(map(len, sequences))
    padded = ((sequence, [value] * (longest - len(sequence))) for sequence in sequences)
    return torch.tensor([[*filling, *sequence] if left else [*sequence, *filling] for sequence, filling in padded])


def token_inputs(sequences: Sequence[list[int]], pad_id: int, left: bool = False) -> dict[str, Tensor]:
    mask = pad([[1] * len(sequence) for sequence in sequences], 0, left)
    return {"input_ids": pad(sequences, pad_id, left), "attention_mask": mask}
