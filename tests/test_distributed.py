import torch
from datasets import Dataset, Value

from hfselftrain.distributed import sharded_map

FEATURES = {"number": Value("int64"), "noise": Value("float64")}


def noisy_odd_numbers(seed, size=600):
    def keep_odd(rows):
        return [{**row, "noise": torch.rand(()).item()} for row in rows if row["number"] % 2]

    return sharded_map(Dataset.from_dict({"number": range(size)}), keep_odd, FEATURES, description="", seed=seed)[:]


def test_a_map_keeps_order_follows_its_seed_and_leaves_the_random_state():
    state = torch.get_rng_state()
    first = noisy_odd_numbers(0)
    assert torch.get_rng_state().equal(state)
    assert first["number"] == list(range(1, 600, 2))
    assert first["noise"][:10] != first["noise"][128:138]
    assert first == noisy_odd_numbers(0) != noisy_odd_numbers(1)


def test_no_rows_in_or_out():
    assert noisy_odd_numbers(0, size=0) == noisy_odd_numbers(0, size=1) == {"number": [], "noise": []}
