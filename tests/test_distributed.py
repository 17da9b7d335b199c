import pytest
import torch
from datasets import Dataset, Value

from hfselftrain import distributed
from hfselftrain.distributed import sharded_map

FEATURES = {"number": Value("int64"), "noise": Value("float64")}


def noisy_odd_numbers(seed, size=600):
    def keep_odd(rows):
        return [{**row, "noise": torch.rand(()).item()} for row in rows if row["number"] % 2]

    return sharded_map(Dataset.from_dict({"number": range(size)}), keep_odd, FEATURES, description="Odd", seed=seed)[:]


def test_a_map_keeps_order_follows_its_seed_and_leaves_the_random_state():
    state = torch.get_rng_state()
    first = noisy_odd_numbers(0)
    assert torch.get_rng_state().equal(state)
    assert first["number"] == list(range(1, 600, 2))
    assert first["noise"][:10] != first["noise"][128:138]
    assert first == noisy_odd_numbers(0) != noisy_odd_numbers(1)


def test_no_rows_in_or_out():
    assert noisy_odd_numbers(0, size=0) == noisy_odd_numbers(0, size=1) == {"number": [], "noise": []}


@pytest.mark.parametrize(
    ("bars", "seconds", "lines"),
    [(False, 0, ["Odd: 0 of 600.", "Odd: 256 of 600.", "Odd: 512 of 600."]), (False, 1e9, []), (True, 0, [])],
)
def test_a_long_map_logs_its_progress_where_it_draws_no_bar(monkeypatch, caplog, bars, seconds, lines):
    monkeypatch.setattr(distributed, "SILENT_SECONDS", seconds)
    monkeypatch.setattr(distributed, "is_progress_bar_enabled", lambda: bars)
    with caplog.at_level("INFO", logger="hfselftrain"):
        noisy_odd_numbers(0)
    assert caplog.messages == lines
