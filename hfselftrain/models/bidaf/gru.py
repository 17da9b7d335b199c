"""GRUs side by side on a CPU. torch has no fused kernel for them there, and spends most of a step on autograd."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def run_together(grus: Sequence[Any], inputs: Sequence[Tensor]) -> Tensor:
    """What each one-layer GRU gives for its (batch, words, input): (grus, batch, words, hidden)."""
    projected = [
        nn.functional.linear(own, gru.weight_ih_l0, gru.bias_ih_l0).transpose(0, 1)
        for gru, own in zip(grus, inputs, strict=True)
    ]
    weight, bias = (torch.stack([getattr(gru, name) for gru in grus]) for name in ("weight_hh_l0", "bias_hh_l0"))
    with torch.autocast("cpu", enabled=False):
        return _Steps.apply(torch.stack(projected, dim=1).to(weight.dtype), weight, bias[:, None]).permute(1, 2, 0, 3)


class _Steps(torch.autograd.Function):
    """(words, grus, batch, 3 * hidden) -> (words, grus, batch, hidden). The thirds are reset, update and new."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size = weight.shape[-1]
        gates, transposed = inputs + bias, weight.mT.contiguous()
        gates[..., 2 * size :] = bias[..., 2 * size :]  # the input's part of `new` is not reset
        new, states = inputs[..., 2 * size :].clone(), inputs.new_zeros(1 + len(inputs), *inputs.shape[1:3], size)
        for own, sigmoids, reset, update, remembered, fresh, before, after in zip(
            gates, gates[..., : 2 * size], *gates.chunk(3, dim=-1), new, states[:-1], states[1:], strict=True
        ):
            own.baddbmm_(before, transposed)
            sigmoids.sigmoid_()
            torch.lerp(fresh.addcmul_(reset, remembered).tanh_(), before, update, out=after)
        ctx.save_for_backward(gates, new, states, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, of_states: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        gates, new, states, weight = ctx.saved_tensors
        (reset, update, remembered), before = gates.chunk(3, dim=-1), states[:-1]
        by_new = (1 - update) * (1 - new * new)
        by_remembered = by_new * reset
        slopes = [by_remembered * remembered * (1 - reset), (before - new) * update * (1 - update), by_remembered]
        of_gates, totals = torch.stack(slopes, dim=-2), of_states.clone(memory_format=torch.contiguous_format)
        carried = torch.zeros_like(totals[0])
        for own, total, kept in reversed(list(zip(of_gates, totals, update, strict=True))):
            own.mul_(total.add_(carried)[..., None, :])
            carried = (total * kept).baddbmm_(own.flatten(-2), weight)
        flat = of_gates.flatten(-2)
        of_weight, of_bias = (flat.mT @ before).sum(0), flat.sum(0).sum(1, keepdim=True)
        of_gates[..., 2, :] = by_new * totals
        return flat, of_weight, of_bias
