import re

import pytest
from huggingface_hub import ModelCard

from hfselftrain.reporting.summary import verdict


@pytest.mark.parametrize("role", ["reader", "generator"])
def test_a_card_has_metadata_no_path_and_a_snippet_that_runs(run, role, capsys, monkeypatch):
    card = ModelCard.load(run / role / "README.md")
    assert "hfselftrain" in card.data.tags
    assert str(run) not in card.content
    monkeypatch.chdir(run / role)
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {})
    assert re.search("The yard opens at six|The cafe is on the pier", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("low", "high", "words"), [(0.01, 0.03, "helped"), (-0.03, -0.01, "hurt"), (-0.01, 0.05, "from noise")]
)
def test_the_verdict_follows_the_interval(low, high, words):
    gain = {"metric": "map", "over": "gold_only", "mean": (low + high) / 2, "low": low, "high": high}
    assert verdict({"reader": {"gain": gain}}, "reader").endswith(words)
