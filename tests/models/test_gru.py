import pytest
import torch
from torch import nn

from hfselftrain.models.bidaf.gru import run_together


@pytest.mark.parametrize(("batch", "words"), [(1, 1), (3, 7)])
def test_states_and_gradients_are_those_of_torchs_gru(batch, words):
    torch.manual_seed(0)
    grus = nn.ModuleList(nn.GRU(5, 4, batch_first=True) for _ in range(2))
    inputs, weights = torch.randn(2, batch, words, 5, requires_grad=True), torch.randn(2, batch, words, 4)
    ours, theirs = (
        (states, *torch.autograd.grad((states * weights).sum(), [inputs, *grus.parameters()]))
        for states in (
            run_together(grus, inputs),
            torch.stack([gru(own)[0] for gru, own in zip(grus, inputs, strict=True)]),
        )
    )
    torch.testing.assert_close(ours, theirs)


def test_it_trains_under_autocast():
    gru = nn.GRU(5, 4, batch_first=True)
    with torch.autocast("cpu", torch.bfloat16):
        states = run_together([gru], [torch.randn(2, 3, 5)])
    states.sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in gru.parameters())
