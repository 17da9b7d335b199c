"""The loop with none of its settings changed."""

from statistics import fmean

import pytest
import yaml

from hfselftrain import SelfTrainer, SelfTrainingArguments, load_generator, load_reader, train_recipe
from hfselftrain.generators.loading import DEFAULT_GENERATOR
from hfselftrain.recipe.running import DEFAULT_TEACHER
from hfselftrain.tasks import TASKS
from tests.support import downloaded, facts, read_lines, rows_of, write_lines


@pytest.mark.parametrize(("task", "first"), [("sentence", 700), ("passage", 150)])
def test_without_a_teacher_two_rounds_pick_the_harder_half_of_what_the_reader_can_answer(tmp_path, task, first):
    reader, generator = load_reader("word-count", task), load_generator("direct-in")
    unlabeled = facts(2 * first * (1 if task == "sentence" else 3), seed=2, labelled=False)
    metrics = SelfTrainer(reader, generator, SelfTrainingArguments(tmp_path), facts(20), unlabeled).train()
    assert (metrics["data"]["train"], metrics["data"]["dev"]) == (32, 8)
    assert [entry["selected"] for entry in metrics["rounds"]] == [0, first, 2 * first]
    for round in (1, 2):
        rows = read_lines(tmp_path / f"rounds/{round}/candidates.jsonl")
        assert len(rows) == pytest.approx(2 * first * round, abs=2)
        picked, left = ([row["scores"] for row in rows if row["selected"] == flag] for flag in (True, False))
        assert all(scores["in_top"] for scores in picked)
        assert fmean(scores["loss_qa"] for scores in picked) > fmean(
            scores["loss_qa"] for scores in left if scores["in_top"]
        )


def test_the_default_models_train_under_the_default_teacher(tmp_path):
    models = list(map(downloaded, (TASKS["span"].default_reader, DEFAULT_GENERATOR, DEFAULT_TEACHER)))
    parts = {"train": facts(6), "unlabeled": facts(3, seed=2, labelled=False), "test": facts(2, seed=3)}
    data = {part: write_lines(tmp_path / f"{part}.jsonl", rows_of(rows)) for part, rows in parts.items()}
    metrics = train_recipe(None, {"data": data, "output_dir": tmp_path / "run"})
    recipe = yaml.safe_load((tmp_path / "run/recipe.yaml").read_text())
    assert [recipe[role]["model"] for role in ("reader", "generator", "teacher")] == models
    assert (recipe["task"], recipe["loop"]["labels"], recipe["oracle"]["heuristics"]) == ("span", "teacher", ["random"])
    first = metrics["rounds"][1]
    assert first["selected"] == first["candidates"]["scored"] > 0
    assert (first["steps"]["reader"] > 0, first["steps"]["generator"]) == (True, 0)
    assert all("teacher_answers" in row for row in read_lines(tmp_path / "run/synthetic.jsonl"))
    assert list(metrics["reader"]["test"]) == ["start", "supervised", "gold_only", "self_trained"]
    assert load_reader(tmp_path / "run").evaluate(data["test"])["f1"] >= 75
