"""A user's own subclass in a run, and that run opened again."""

import json

import pytest
import torch

from hfselftrain import Draft, Generator, UsageError, load_generator, load_reader, train_recipe
from tests.release.test_program import Lengths
from tests.support import facts, outcome, read_lines, rows_of, tiny_trainer, write_lines

TEXT = "Ada sold the boat. Hugo found the map."


class Quotes(Generator):
    def prepare(self, corpus):
        """It does not call its parent's."""

    def draft(self, passages, sources, count):
        return [[Draft(f"{at.of(row['context'])} True?", at)] for row, at in zip(passages, sources, strict=True)]


class QuotesSpans(Quotes):
    proposes_answers = True


class Prefixes(Quotes):
    def __init__(self, prefix):
        self.prefix = prefix


class SavesItsPrefix(Prefixes):
    def save_pretrained(self, folder):
        super().save_pretrained(folder)
        (folder / "prefix.txt").write_text(self.prefix)

    @classmethod
    def from_pretrained(cls, folder):
        with open(f"{folder}/prefix.txt") as file:
            return cls(file.read())


def train(folder, reader, generator, **loop):
    tiny_trainer(folder, reader, generator, oracle={"heuristics": ["random"]}, loop={"max_rounds": 1, **loop}).train()
    return generator


@pytest.mark.parametrize(("task", "pairs"), [("sentence", 2), ("passage", 1)])
def test_a_generator_takes_the_runs_task_and_loads_again_with_it(tmp_path, task, pairs):
    generator = train(tmp_path, load_reader("word-count", task), Quotes())
    loaded = load_generator(tmp_path)
    assert (type(loaded), loaded.task, generator.task) == (Quotes, task, task)
    assert loaded.ask(TEXT) == generator.ask(TEXT)
    assert len(loaded.ask(TEXT)) == pairs
    assert {row["question"].count(".") for row in read_lines(tmp_path / "synthetic.jsonl")} == {1 if pairs == 2 else 3}


@pytest.mark.parametrize(("kind", "task"), [(Quotes, "sentence"), (QuotesSpans, "span")])
def test_in_a_span_run_only_a_generator_that_gives_spans_takes_the_task(tiny, tmp_path, kind, task):
    assert train(tmp_path, load_reader(tiny["qa"]), kind(), labels="reader").task == task


def test_a_reader_loads_again_with_its_trained_weights(tmp_path):
    reader = Lengths()
    train(tmp_path, reader, Quotes(), keep="last")
    loaded = load_reader(tmp_path)
    assert type(loaded) is Lengths
    torch.testing.assert_close(loaded.model.state_dict(), reader.model.state_dict())


def test_the_runs_recipe_trains_again(tmp_path):
    parts = {"train": facts(9), "unlabeled": facts(9, seed=2, labelled=False)}
    data = {part: write_lines(tmp_path / f"{part}.jsonl", rows_of(rows)) for part, rows in parts.items()}
    train_recipe(
        None, {"data": data, "reader.model": "word-count", "generator.model": "Quotes", "output_dir": tmp_path / "a"}
    )
    train_recipe(tmp_path / "a/recipe.yaml", {"output_dir": tmp_path / "b"})
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


def test_a_class_with_arguments_needs_from_pretrained(tmp_path):
    SavesItsPrefix("Q").save_pretrained(tmp_path)
    assert load_generator(tmp_path).prefix == "Q"
    Prefixes("Q").save_pretrained(tmp_path)
    with pytest.raises(UsageError, match="Prefixes needs a class method from_pretrained"):
        load_generator(tmp_path)


def test_a_class_that_is_not_defined_is_named_and_never_imported(tmp_path):
    (tmp_path / "hfselftrain.json").write_text(json.dumps({"format": 1, "role": "generator", "class": "this.Zen"}))
    with pytest.raises(UsageError, match=r"saved by the class this\.Zen; define or import"):
        load_generator(tmp_path)


def test_a_model_that_is_a_class_attribute_is_put_in_eval_mode():
    class Shared(Quotes):
        model = torch.nn.Dropout().train()

    with Shared().inference():
        assert not Shared.model.training
