import csv
import json
import re
import statistics

import pytest
import yaml

from hfselftrain import UsageError, load_generator, load_reader
from hfselftrain.cli import main
from hfselftrain.data.schema import make_example
from hfselftrain.experiments.sweep import load_sweep
from hfselftrain.shipped import shipped_names
from hfselftrain.training.learner import Learner
from tests.support import TINY, facts, rows_of, write_lines


@pytest.fixture
def sweep_file(tmp_path):
    parts = {"train": facts(12), "dev": facts(3, 1), "test": facts(8, 3), "unlabeled": facts(12, 2, labelled=False)}
    recipe = {
        "task": "sentence",
        "data": {name: write_lines(tmp_path / f"{name}.jsonl", rows_of(part)) for name, part in parts.items()},
        "reader": {
            "model": "attentive-reader",
            "config": {**TINY, "match_features": False},
            "training": {"num_train_epochs": 1},
        },
        "generator": {"model": "direct-in"},
        "loop": {"initial_size": 4, "max_rounds": 1},
    }
    (tmp_path / "base.yaml").write_text(yaml.safe_dump(recipe))

    def write(**keys):
        sweep = {"recipe": "base.yaml", "output_dir": str(tmp_path / "out"), **keys}
        (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep, sort_keys=False))
        return str(tmp_path / "sweep.yaml")

    return write


def test_shards_share_round_0_and_add_up_to_one_table(sweep_file, tmp_path, capsys, monkeypatch):
    fits, fit = [], Learner.fit
    monkeypatch.setattr(
        Learner, "fit", lambda *given, **named: fits.append((given[0].curve, given[2])) or fit(*given, **named)
    )
    rule = {"role": "reader", "reader": {"model": "word-count", "config": None}, "loop.max_rounds": 0}
    arms = {"random": {"oracle.heuristics": ["random"]}, "loss": {}, "=rule|$": rule}
    path = sweep_file(seeds=[0, 1], arms=arms, reference="random")
    assert main(["sweep", path, "--shard", "1/6"]) == 0
    assert "| loss | not run |" in capsys.readouterr().out
    assert main(["sweep", path]) == 0
    assert (fits.count(("reader", 0)), fits.count(("reader", 1))) == (4, 4)  # by seed and model; by seed and oracle
    table = capsys.readouterr().out
    assert "not run" not in table
    assert "| =rule\\|$ | 2 | 1.000 ± 0.000 |" in table

    def scores(arm):
        runs = sorted((tmp_path / "out" / arm).glob("seed-*/metrics.json"))
        return [json.loads(run.read_text())["reader"]["test"]["self_trained"]["map"] for run in runs]

    with open(tmp_path / "out/results.csv", encoding="utf-8-sig") as file:
        rows = {(row["arm"], row["measure"]): row for row in csv.DictReader(file) if row["role"] == "reader"}
    assert float(rows["loss", "map"]["spread"]) == pytest.approx(statistics.stdev(scores("loss")))
    low, mean, high = (float(rows["'=rule|$", "map over random"][key]) for key in ("low", "mean", "high"))
    assert low < mean == pytest.approx(1 - statistics.fmean(scores("random"))) and mean < high
    assert ("loss", "map over gold_only") in rows
    assert (tmp_path / "out/reader.png").read_bytes().startswith(b"\x89PNG")


def test_always_abstaining_has_one_row_where_questions_lack_answers(sweep_file, tmp_path, capsys):
    rows = rows_of(facts(3, 3))
    test = write_lines(
        tmp_path / "mixed.jsonl", [*rows, *(make_example(row["context"], "Who ate?") for row in rows[::2])]
    )
    reader = {"model": "bidaf", "config": {"match_features": True}}
    path = sweep_file(seeds=[0, 1], set={"task": "span", "reader": reader, "data.test": test, "loop.max_rounds": 0})
    assert main(["sweep", path]) == 0
    assert capsys.readouterr().out.count("| always_abstain |  | 33.33 | 33.33 | 33.33 | 0.00 |") == 1
    assert "always_abstain,reader,test,,answerable_f1,0.0,,," in (tmp_path / "out/results.csv").read_text()


@pytest.mark.parametrize("figure", ["round", "loop.initial_size"])
def test_a_search_never_reads_the_test_set(sweep_file, tmp_path, capsys, figure):
    path = sweep_file(search=True, grid={"loop.initial_size": [2, 6]}, figure=figure)
    (tmp_path / "test.jsonl").unlink()
    assert main(["sweep", path, "--seeds=3", "--reader.training.learning_rate=0.01"]) == 0
    runs = {size: tmp_path / f"out/run-loop.initial_size={size}/seed-3/metrics.json" for size in (2, 6)}
    rounds = {size: json.loads(run.read_text())["rounds"] for size, run in runs.items()}
    assert [history[1]["selected"] for history in rounds.values()] == [2, 6]
    best = max(rounds, key=lambda size: max(entry["dev"]["reader"]["map"] for entry in rounds[size]))
    assert f"The reader is best on dev with run, loop.initial_size={best}." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": [1]}, "did you mean 'seeds'"),
        ({"seeds": [1, 1]}, "different whole numbers"),
        ({"grid": {"loop.growth": 2}}, "must be a list"),
        ({"arms": {"a": {}, "b": {"loop.grwth": 2}}}, "b: unknown key 'loop.grwth'"),
        ({"arms": {"a b": {}, "A/B": {}}}, "would share a folder"),
        ({"reference": "other"}, "choose from run"),
        ({"grid": {"seed": [1, 2]}}, "the sweep sets each run's seed"),
    ],
)
def test_mistakes_are_named_before_any_run(sweep_file, tmp_path, keys, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load_sweep(sweep_file(**keys), {}).run()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", shipped_names("sweeps"))
def test_shipped_sweeps_name_models_and_keys_that_exist(name):
    sweep = load_sweep(name, {})
    for cell in {cell.arm: cell for cell in sweep.cells}.values():
        recipe = sweep.recipe_of(cell)
        assert load_reader(recipe.reader.model, config=recipe.reader.config).task == recipe.task
        load_generator(recipe.generator.model, config=recipe.generator.config)
