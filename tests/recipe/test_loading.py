import re

import pytest

from hfselftrain import SelfTrainingArguments, UsageError, load_examples
from hfselftrain.cli.parser import parse_arguments
from hfselftrain.recipe.loading import load_recipe
from hfselftrain.shipped import shipped_names
from hfselftrain.training.steps import check_training_fields


@pytest.mark.parametrize("name", shipped_names("recipes"))
def test_shipped_recipes_parse(name):
    recipe = load_recipe(name, {})
    for section in (recipe.reader, recipe.generator):
        check_training_fields({**section.training, **section.update}, "")
    assert recipe.arguments().output_dir.startswith("runs/")


def test_the_sample_is_whole_and_its_test_passages_are_apart(caplog):
    data = load_recipe("quickstart", {}).data
    train, test, text = map(load_examples, (data.train, data.test, data.unlabeled))
    assert (len(train), len(test), len(text)) == (150, 50, 150)
    assert not set(train["context"]) & set(test["context"])
    assert caplog.text == ""


def test_flags_override_single_keys_of_a_file(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("seed: 3\nreader:\n  training: {learning_rate: 1e-3, num_train_epochs: 2}\nloop: {patience: 5}")
    flags = {"reader.training.num_train_epochs": "4", "loop.patience": "null", "oracle.heuristics": "[loss,minimax]"}
    recipe = load_recipe(path, {**flags, "output_dir": "007", "data.train": "2024"})
    assert recipe.reader.training == {"learning_rate": 1e-3, "num_train_epochs": 4}
    assert (recipe.seed, recipe.loop.patience, recipe.oracle.heuristics) == (3, None, ["loss", "minimax"])
    assert (recipe.output_dir, recipe.data.train) == ("007", "2024")


def test_prompts_stay_text_and_lora_is_switched_on_and_off():
    recipe = load_recipe(None, {"generator.prompts.question": "Ask: {sentence}", "reader.lora.r": "4"})
    assert (recipe.generator.prompts, recipe.reader.lora) == ({"question": "Ask: {sentence}"}, {"r": 4})
    assert [load_recipe(None, {"reader.lora": text}).reader.lora for text in ("{}", "null")] == [{}, None]


def test_a_recipe_extends_a_file_beside_it_or_a_shipped_one(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: wikiqa/lstm\nseed: 4\ndata: {train: '{recipe_dir}/a.csv'}")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\nreader: {model: cdssm, config: null}")
    recipe = load_recipe(tmp_path / "mine.yaml", {})
    assert (recipe.seed, recipe.data.train, recipe.generator.model) == (4, f"{tmp_path}/a.csv", "seq2seq-qg")
    assert (recipe.reader.model, recipe.reader.config, recipe.reader.training["num_train_epochs"]) == ("cdssm", {}, 4)


def test_a_runs_recipe_loads_again(trained, run):
    recipe = load_recipe(run / "recipe.yaml", {})
    assert (recipe.loop, recipe.oracle) == (trained.args.loop, trained.args.oracle)
    assert recipe.reader.config == trained.reader.backend.given


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("loop: {max_round: 2}", "unknown key 'loop.max_round'; did you mean 'loop.max_rounds'"),
        ("max_rounds: 2", "did you mean 'loop.max_rounds'"),
        ("loop: {max_rounds: many}", "loop.max_rounds is 'many'; it must be a whole number from 0"),
        ("loop: {growth: 0.5}", "loop.growth is 0.5; it must be a number from 1"),
        ("reader: attentive-reader", "it is a section"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("extends: recipe.yaml", "extends itself"),
        ("extends: nowhere", "'nowhere' is neither a file nor a shipped recipe"),
        ("loop: {a: [}", "line 1: not valid YAML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)):
        load_recipe(tmp_path / "recipe.yaml", {})


@pytest.mark.parametrize("text", ["2026-12-28", "1.10", "No", "007", "1e3", "on", "12:30", "0x1F"])
def test_text_stays_as_typed(tmp_path, text):
    (tmp_path / "a.yaml").write_text(f"output_dir: {text}\ndata: {{train: [{text}], columns: {{question: {text}}}}}")
    flags = {"output_dir": text, "data.train": f"[{text}]", "data.columns.question": text}
    for recipe in (load_recipe(tmp_path / "a.yaml"), load_recipe(None, flags)):
        assert (recipe.output_dir, recipe.data.train, recipe.data.columns) == (text, [text], {"question": text})


@pytest.mark.parametrize(("text", "patterns"), [("*.md", ["*.md"]), ("[*.md, *.txt]", ["*.md", "*.txt"]), ("[]", [])])
def test_one_pattern_or_a_list(text, patterns):
    assert load_recipe(None, {"data.include": text}).data.include == patterns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"overwrite": "no"}, "overwrite is 'no'; it must be true or false"),
        ({"seed": 1.5}, "seed is 1.5"),
        ({"output_dir": None}, "output_dir is None"),
        ({"loop": None}, "loop is None"),
        ({"loop": {"max_rounds": "2"}}, "loop.max_rounds is '2'"),
        ({"loop": {"growth": float("inf")}}, "loop.growth is inf"),
        ({"loop": {"start_share": float("nan")}}, "loop.start_share is nan"),
        ({"loop": {"keep_picks": "false"}}, "loop.keep_picks is 'false'"),
        ({"oracle": {"heuristics": "loss"}}, "oracle.heuristics is 'loss'"),
        ({"hub": {"private": "no"}}, "hub.private is 'no'"),
        ({"reader_training": [1]}, "reader_training is"),
    ],
)
def test_pythons_arguments_are_checked_as_a_recipes_are(settings, message):
    with pytest.raises(UsageError, match=message):
        SelfTrainingArguments(**settings)


def test_text_stays_as_typed_and_a_repeated_data_flag_adds(tmp_path):
    (tmp_path / "a.yaml").write_text("output_dir: 2026-12-28\ncache_dir: 1.10\ndata: {columns: {answer: No}}\n")
    flags = ["--data.unlabeled=a/", "--data.unlabeled=b/", "--data.include=*.md"]
    recipe = load_recipe(str(tmp_path / "a.yaml"), parse_arguments(["train", *flags]).overrides)
    assert (recipe.output_dir, recipe.cache_dir, recipe.data.columns) == ("2026-12-28", "1.10", {"answer": "No"})
    assert (recipe.data.unlabeled, recipe.data.include) == (["a/", "b/"], ["*.md"])
