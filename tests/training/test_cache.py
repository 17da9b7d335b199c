"""A run never takes a result from `cache_dir` that it would not have got alone."""

from hfselftrain import load_generator, load_reader
from hfselftrain.data.schema import make_example, to_dataset
from tests.reporting.test_page import Asks
from tests.support import facts, needs_parser, outcome, rows_of, tiny_trainer


def shared_is_as_alone(folder, first, second):
    """Each of the two gives the settings of a run."""

    def run(name, settings, cache):
        oracle = {"heuristics": ["random"]}
        tiny_trainer(folder / name, oracle=oracle, loop={"max_rounds": 1}, cache_dir=cache, **settings()).train()
        return outcome(folder / name)

    earlier, alone = run("earlier", first, folder / "cache"), run("alone", second, None)
    assert earlier != alone
    assert run("shared", second, folder / "cache") == alone
    return earlier[0]["rounds"][0]["dev"]["reader"], alone[0]["rounds"][0]["dev"]["reader"]


def test_with_other_generated_dev_questions(tmp_path):
    needs_parser()

    def settings(name):
        data = {"train_dataset": None, "eval_dataset": None}
        return lambda: {"reader": load_reader("word-count"), "generator": load_generator(name), "data": data}

    earlier, own = shared_is_as_alone(tmp_path, settings("direct-in"), settings("cloze"))
    assert earlier != own


def test_with_another_corpus_to_rank(tmp_path):
    def settings(test):
        data = {"test_dataset": to_dataset(test)}
        roles = {"reader": load_reader("word-count", "passage"), "generator": load_generator("direct-in")}
        return {**roles, "data": {**data, "train_dataset": None}, "max_unlabeled": 0}

    rows = rows_of(facts(4, seed=1))
    everything = {**rows[0], **make_example(" ".join(row["question"] for row in rows), "Who?")}
    everything["answers"] = {"text": ["Who"], "answer_start": [0]}
    earlier, own = shared_is_as_alone(tmp_path, lambda: settings(rows[:1]), lambda: settings([everything]))
    assert earlier != own


def test_with_other_arguments_of_a_users_own_class(tmp_path):
    def settings(question):
        return lambda: {"reader": load_reader("word-count"), "generator": Asks(question)}

    shared_is_as_alone(tmp_path, settings("Who NUMBER?"), settings("Why NUMBER?"))
