import copy
import random

import numpy as np
import pytest
import torch

from hfselftrain import UsageError, load_generator, load_reader
from hfselftrain.data.schema import answer_spans, with_answers
from hfselftrain.selection.config import OracleConfig
from hfselftrain.selection.lookahead import LookAhead
from hfselftrain.selection.scores import score_pool
from hfselftrain.training.steps import take_steps, training_arguments
from tests.support import facts, prepared, read_lines, rows_of, tiny_generator, tiny_reader, tiny_trainer

PROBE, ROWS = rows_of(facts(5, seed=1)), rows_of(facts(2, seed=2))
BF16 = {"precision": "bf16"}
ROLES = {
    "attentive-reader": lambda tiny: tiny_reader(),
    "seq2seq-qg": lambda tiny: tiny_generator(),
    "cross-encoder": lambda tiny: load_reader(tiny["cross-encoder"], config=BF16),
    "span": lambda tiny: load_reader(tiny["qa"], config=BF16),
    "span with LoRA": lambda tiny: load_reader(tiny["qa"], config=BF16, lora={}),
    "seq2seq": lambda tiny: load_generator(tiny["seq2seq"], config=BF16),
    "causal": lambda tiny: load_generator(tiny["causal"], config=BF16),
}


@pytest.fixture(scope="module", params=ROLES)
def role(request, tiny, tmp_path_factory):
    """After a few steps in bf16."""
    role = prepared(ROLES[request.param](tiny), facts(20))
    fields = {"max_steps": 2, "learning_rate": 1e-3, "bf16": True, "per_device_train_batch_size": 2}
    features = [feature for row in rows_of(facts(2)) for feature in role.features(row)]
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):  # its LSTM needs a CPU with bf16
        take_steps(role, features, training_arguments(fields, str(tmp_path_factory.mktemp("steps")), 0, ""), "")
    return role


def gradient(role, rows):
    parameters = [tensor for tensor in role.model.parameters() if tensor.requires_grad]
    parts = torch.autograd.grad(role.row_losses(rows).mean(), parameters, materialize_grads=True)
    return torch.cat([part.flatten() for part in parts]).double()


@pytest.mark.parametrize("exact", [False, True])
def test_the_change_is_the_product_of_the_two_gradients(role, exact):
    labels = [[answer_spans(row), answer_spans(ROWS[index ^ 1])] for index, row in enumerate(ROWS)]
    probe = gradient(role, PROBE)
    products = [
        gradient(role, [with_answers(row, label)]) @ probe / (probe @ probe)
        for row, group in zip(ROWS, labels, strict=True)
        for label in group
    ]
    expected = -1e-3 * torch.stack(products)
    changes = torch.cat(LookAhead(role, PROBE, exact).measure(ROWS, labels)[1]).double()
    assert (changes - expected).norm() < 0.1 * expected.norm()


@pytest.mark.parametrize("exact", [False, True])
def test_it_leaves_no_trace(role, exact):
    optimiser = torch.optim.AdamW(tensor for tensor in role.model.parameters() if tensor.requires_grad)
    role.row_losses(ROWS).mean().backward()
    optimiser.step()
    role.model.train()

    def state():
        gradients = [tensor.grad for tensor in role.model.parameters()]
        chance = [torch.get_rng_state(), random.getstate()[1], np.random.get_state()[1]]
        return copy.deepcopy([role.model.state_dict(), gradients, optimiser.state_dict()["state"], chance])

    before = state()
    LookAhead(role, PROBE, exact).measure(ROWS[:1], [[answer_spans(ROWS[0])]])
    torch.testing.assert_close(state(), before, rtol=0, atol=0)
    assert role.model.training
    role.model.eval().zero_grad()


def test_a_candidate_that_is_the_probe_lowers_its_loss_and_a_contradicting_one_raises_it(trained):
    right = ROWS[0]
    wrong = with_answers(right, answer_spans(ROWS[1]))
    oracle = OracleConfig(side="qa", heuristics=["cio"])
    pool = score_pool([right, wrong], prepared(tiny_reader(), facts(20)), trained.generator, oracle, False, [right])
    own, other = pool.sides["qa"]["label_changes"]
    assert own == pytest.approx(-1e-3, rel=0.02)
    assert other > 0


def test_a_run_saves_every_heuristics_cost_on_both_sides(tmp_path):
    def short(rows):
        return [len(row["question"]) for row in rows]

    names = ["minimax", "ecio", "go", "cio", "cio-ecio"]
    oracle = {"side": "qa+qg", "heuristics": [*names, short], "keep_top": None}
    tiny_trainer(tmp_path, oracle=oracle, loop={"max_rounds": 1}).train()
    expected = {f"{name}_{side}" for name in names for side in ("qa", "qg")} | {"short", "confidence"}
    assert all(set(row["scores"]) == expected for row in read_lines(tmp_path / "rounds/1/candidates.jsonl"))


def test_a_rule_cannot_look_ahead(tmp_path):
    with pytest.raises(UsageError, match="this reader has no weights"):
        tiny_trainer(tmp_path, load_reader("word-count"), oracle={"heuristics": ["go"]})
