"""d(q, a): how one gradient step on a candidate would change a model's loss on a probe set."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from ..data.schema import Example, with_answers
from ..roles.base import Labels, Role

PROBE_GAIN = 1e-3  # what a step on the probe takes off its own loss: far above rounding, and still linear
ROWS_PER_GRADIENT = 8


class LookAhead:
    """Make one for each set of weights. It leaves the weights, their gradients and the random state as they were."""

    def __init__(self, role: Role, probe: Sequence[Example], exact: bool = False) -> None:
        self.role, self.probe, self.exact = role, probe, exact
        self.parameters = [tensor for tensor in role.model.parameters() if tensor.requires_grad]  # type: ignore[union-attr]
        self.originals = [tensor.detach().clone() for tensor in self.parameters]
        with self._full_precision():
            self.probe_gradient = self._gradient(probe)
        self.probe_norm = _norm(self.probe_gradient)
        self.rate = PROBE_GAIN / self.probe_norm**2 if self.probe_norm else 0.0

    def measure(self, rows: Sequence[Example], labels: Sequence[Labels]) -> tuple[list[Tensor], list[Tensor]]:
        """For each row, (its labels,) the losses l(q, a) and the changes d(q, a)."""
        with self._full_precision(), torch.no_grad():
            losses = self.role.label_losses(rows, labels)
            if self.exact:
                return losses, self._retrained(rows, labels)
            # To first order d = -rate * (probe gradient . candidate gradient). That is symmetric, so a step on the
            # probe moves each candidate's loss by as much as a step on the candidate would move the probe's.
            with self._stepped(self.probe_gradient):
                moved = self.role.label_losses(rows, labels)
        return losses, [after - before for after, before in zip(moved, losses, strict=True)]

    def _retrained(self, rows: Sequence[Example], labels: Sequence[Labels]) -> list[Tensor]:
        before = self.role.row_losses(self.probe)

        def changes(row: Example, group: Labels) -> Tensor:
            found = dict.fromkeys(map(tuple, group), 0.0)  # the row's own label is often a top answer too
            for label in found:
                gradient = self._gradient([with_answers(row, label)])
                # A row that the model already knows has a step so short that the weights would round it away.
                # It is taken at the length of the probe's, and the change is scaled back.
                stretch = max(1.0, self.probe_norm / (_norm(gradient) or 1.0))
                with self._stepped(gradient, stretch):
                    found[label] = (self.role.row_losses(self.probe) - before).mean().item() / stretch
            return torch.tensor([found[tuple(label)] for label in group])

        return list(map(changes, rows, labels))

    def _gradient(self, rows: Sequence[Example]) -> list[Tensor]:
        """Of the rows' mean loss."""
        total = [torch.zeros_like(tensor) for tensor in self.parameters]
        for start in range(0, len(rows), ROWS_PER_GRADIENT):
            with torch.enable_grad():
                loss = self.role.row_losses(rows[start : start + ROWS_PER_GRADIENT]).sum() / len(rows)
                parts = torch.autograd.grad(loss, self.parameters, allow_unused=True)
            for summed, part in zip(total, parts, strict=True):
                if part is not None:
                    summed += part
        return total

    @contextmanager
    def _stepped(self, gradient: Sequence[Tensor], stretch: float = 1.0) -> Iterator[None]:
        try:
            for tensor, part in zip(self.parameters, gradient, strict=True):
                tensor.sub_(part, alpha=self.rate * stretch)
            yield
        finally:  # copied back, as adding the step again would round differently
            for tensor, original in zip(self.parameters, self.originals, strict=True):
                tensor.copy_(original)

    @contextmanager
    def _full_precision(self) -> Iterator[None]:
        """The changes are a thousandth of the losses, which bf16 and TF32 would round away."""
        device, matmul = self.parameters[0].device, torch.get_float32_matmul_precision()
        torch.set_float32_matmul_precision("highest")
        try:
            with (
                self.role.inference(),
                torch.autocast(device.type, enabled=False),
                torch.backends.cudnn.flags(enabled=False),  # cuDNN has no backward pass for an RNN in eval mode
                torch.random.fork_rng(devices=[device] if device.type == "cuda" else []),
            ):
                yield
        finally:
            torch.set_float32_matmul_precision(matmul)


def _norm(gradient: Sequence[Tensor]) -> float:
    return math.hypot(*(torch.linalg.vector_norm(part, dtype=torch.float64).item() for part in gradient))
