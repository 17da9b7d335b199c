"""The loop against Algorithm 1."""

import json

import pytest
from safetensors.torch import load_file
from transformers import TrainerCallback

from hfselftrain import Generator, SelfTrainerCallback, UsageError, load_examples, load_generator, load_reader
from hfselftrain.data.schema import make_example, pair_key, to_dataset
from hfselftrain.generators.base import Draft
from hfselftrain.metrics.base import Evaluation
from hfselftrain.training.learner import Learner
from tests.support import facts, read_lines, rows_of, tiny_generator, tiny_reader, tiny_trainer


class FirstWords(Generator):
    """A user's own generator: a rule that asks the same questions in every round."""

    def draft(self, passages, sources, count):
        return [
            [Draft(f"{source.of(passage['context'])[:12]} {turn}?", source) for turn in range(count)]
            for passage, source in zip(passages, sources, strict=True)
        ]


def rule_trainer(folder, reader=None, **settings):
    return tiny_trainer(folder, reader or load_reader("word-count"), FirstWords(), oracle={"side": "qa"}, **settings)


def with_dev_scores(role, scores):
    scores = iter(scores)
    role.evaluation = lambda dataset, quick=False: Evaluation({role.metric: next(scores)})
    return role


@pytest.fixture
def fits(monkeypatch):
    """(label, role, round, rows) of each call to train."""
    calls, fit = [], Learner.fit

    def recorded(self, stages, round, **options):
        calls.extend((options.get("label"), self.role.name, round, rows) for rows in stages)
        fit(self, stages, round, **options)

    monkeypatch.setattr(Learner, "fit", recorded)
    return calls


@pytest.mark.parametrize(("size", "growth", "expected"), [(3, 2, [0, 3, 6, 12, 24]), (4, 1.5, [0, 4, 6, 9, 14])])
def test_the_quota_grows(tmp_path, size, growth, expected):
    metrics = rule_trainer(tmp_path, loop={"initial_size": size, "growth": growth, "max_rounds": 4}).train()
    assert [entry["selected"] for entry in metrics["rounds"]] == expected
    assert [row["round"] for row in read_lines(tmp_path / "synthetic.jsonl")] == [
        round for round, count in enumerate(expected) for _ in range(count)
    ]


def test_no_pair_is_picked_twice_and_the_loop_ends_when_none_is_left(tmp_path):
    unlabeled = facts(2, seed=2, labelled=False)
    repeat = make_example(unlabeled[0]["context"], f"{unlabeled[0]['context'][:12].upper()} 0 ?")
    repeat["answers"] = {"text": [repeat["context"][:3]], "answer_start": [0]}
    data = {"unlabeled_dataset": unlabeled, "train_dataset": to_dataset([*rows_of(facts(4)), repeat])}
    metrics = rule_trainer(tmp_path, loop={"max_rounds": 9}, data=data).train()
    keys = list(map(pair_key, read_lines(tmp_path / "synthetic.jsonl")))
    assert len(keys) == len(set(keys)) == 2 * 3 * 2 - 1
    assert pair_key(repeat) not in keys
    assert "round 3 had no new candidate (12 generated" in metrics["stop_reason"]


def test_text_that_has_all_been_asked_about_is_sampled_from(tmp_path):
    class Counts(FirstWords):
        samplings = 0

        def sampling(self):
            self.samplings += 1
            return super().sampling()

    data, loop = {"unlabeled_dataset": facts(2, seed=2, labelled=False)}, {"sample": None, "initial_size": 3}
    trainer = tiny_trainer(tmp_path, load_reader("word-count"), Counts(), oracle={"side": "qa"}, data=data, loop=loop)
    assert (len(trainer.train()["rounds"]), trainer.generator.samplings) == (3, 1)


def test_a_round_generates_only_what_it_needs_from_fresh_passages(tmp_path):
    rule_trainer(tmp_path, loop={"initial_size": 3}).train()
    first, second = (
        {row["passage_id"] for row in read_lines(tmp_path / f"rounds/{round}/candidates.jsonl")} for round in (1, 2)
    )
    assert (len(first), len(second), first & second) == (2, 4, set())


@pytest.mark.parametrize(("order", "sign"), [("easy-first", 1), ("hard-first", -1)])
def test_the_oracle_picks_the_easiest_or_the_hardest(tmp_path, order, sign):
    oracle = {"side": "qg", "heuristics": ["loss"], "order": order, "diversity": 0}
    tiny_trainer(tmp_path, oracle=oracle, loop={"max_rounds": 1}).train()
    rows = sorted(read_lines(tmp_path / "rounds/1/candidates.jsonl"), key=lambda row: sign * row["scores"]["loss_qg"])
    assert [row["selected"] for row in rows] == [True] * 4 + [False] * (len(rows) - 4)


@pytest.mark.parametrize(
    ("loop", "last_round"),
    [
        ({"patience": 1, "monitor": "reader"}, 3),
        ({"patience": 2, "monitor": "reader"}, 4),
        ({"patience": 1, "monitor": "generator"}, 2),
        ({"patience": 1, "monitor": "both"}, 2),
        ({"patience": None}, 5),
    ],
)
def test_the_loop_stops_when_dev_stops_rising(tmp_path, loop, last_round):
    reader = with_dev_scores(tiny_reader(), [1, 2, 3, 3, 2, 1])
    generator = with_dev_scores(tiny_generator(), [1, 2, 1, 1, 1, 1])
    metrics = tiny_trainer(
        tmp_path, reader, generator, loop={"growth": 1, "max_rounds": 5, "keep": "best", **loop}
    ).train()
    assert metrics["rounds"][-1]["round"] == last_round
    assert (metrics["reader"]["best_round"], metrics["generator"]["best_round"]) == (2, 1)


def test_each_role_keeps_its_own_best_round(tmp_path):
    roles = {
        "reader": with_dev_scores(tiny_reader(), [1, 3, 2]),
        "generator": with_dev_scores(tiny_generator(), [2, 1, 1]),
    }
    weights = {name: [] for name in roles}

    class Snapshots(SelfTrainerCallback):
        def on_round_end(self, state):
            for name, role in roles.items():
                weights[name].append({key: value.clone() for key, value in role.model.state_dict().items()})

    tiny_trainer(tmp_path, **roles, callbacks=[Snapshots()], loop={"keep": "best"}).train()
    for name, best in (("reader", 1), ("generator", 0)):
        for kept in (load_file(tmp_path / name / "model.safetensors"), roles[name].model.state_dict()):
            same = [all(kept[key].equal(value) for key, value in state.items()) for state in weights[name]]
            assert same == [round == best for round in range(3)]


def test_updates_mix_k1_synthetic_and_k2_gold_rows_and_the_control_takes_as_many_steps(tmp_path, fits):
    loop = {"initial_size": 20, "synthetic_size": 25, "gold_size": 10}
    metrics = tiny_trainer(tmp_path, loop=loop, data={"test_dataset": facts(3, seed=3)}).train()

    def mixes(label, role):
        chosen = [rows for given, name, _, rows in fits if (given, name) == (label, role)]
        return [(sum("round" in row for row in rows), sum("round" not in row for row in rows)) for rows in chosen]

    for role in ("reader", "generator"):
        assert mixes(None, role) == [(0, 32), (20, 10), (25, 10)]
        assert mixes("Gold only, round", role) == [(0, 30), (0, 35)]
        steps = [entry["steps"] for entry in metrics[role]["gold_only"]["rounds"]]
        assert steps == [entry["steps"][role] for entry in metrics["rounds"][1:]]


def test_rounds_may_keep_earlier_picks_and_end_on_gold_and_the_control_follows(tmp_path, fits):
    loop = {"keep_picks": True, "end_on_gold": True, "gold_size": 0}
    tiny_trainer(tmp_path, loop=loop, data={"test_dataset": facts(3, seed=3)}).train()
    sizes = [len(rows) for _, name, _, rows in fits if name == "reader"]
    assert sizes == [32, *[4, 32, 12, 32] * 2]


def test_held_out_and_one_sentence_passages_stay_out_of_the_pool(tmp_path, caplog):
    dev, test = facts(4, seed=1), facts(3, seed=3)
    rows = [*rows_of(dev), *rows_of(test), *rows_of(facts(5, seed=2)), make_example("Only one sentence.")]
    with caplog.at_level("INFO", "hfselftrain"):
        trainer = rule_trainer(tmp_path, data={"unlabeled_dataset": to_dataset(rows), "test_dataset": test})
    assert set(trainer.splits.unlabeled["context"]) == set(facts(5, seed=2)["context"])
    assert "Dropped 7 of 13 unlabeled passages: they are in dev or test" in caplog.text


def test_a_seed_gives_the_same_run(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        tiny_trainer(tmp_path / name, seed=seed).train()
    for file in ("synthetic.jsonl", "reader/model.safetensors"):
        first, again, other = ((tmp_path / name / file).read_bytes() for name in "abc")
        assert first == again != other


def test_callbacks_of_both_kinds(tmp_path):
    events = []

    class Rounds(SelfTrainerCallback):
        def on_round_begin(self, state):
            events.append(f"round {state.round}")

        def on_select(self, state, candidates, picks):
            events.append(f"picked {len(picks)}")
            state.should_stop = True

        def on_train_end(self, state, metrics):
            events.append(metrics["stop_reason"])

    class Steps(TrainerCallback):
        def on_train_begin(self, *args, **kwargs):
            events.append("fit")

    tiny_trainer(tmp_path, callbacks=[Rounds(), Steps()], loop={"gold_only": False}).train()
    assert events == ["round 0", "fit", "fit", "round 1", "picked 4", "fit", "fit", "a callback asked for it"]


def test_a_trained_start_that_is_best_on_dev_is_kept(run, tmp_path):
    generator = load_generator(run)
    ruinous = {"learning_rate": 3.0, "num_train_epochs": 3}
    metrics = tiny_trainer(tmp_path, generator=generator, generator_training=ruinous, loop={"max_rounds": 0}).train()
    assert metrics["generator"]["best_round"] == -1
    assert load_generator(tmp_path).ask("Ada built the boat.") == load_generator(run).ask("Ada built the boat.")


def test_the_run_folder(run):
    metrics = json.loads((run / "metrics.json").read_text())
    assert (metrics["format"], metrics["task"]) == (1, "sentence")
    assert metrics["rounds"][1]["dev"]["generator"]["bleu4"] > 0
    assert list(metrics["reader"]["test"]) == ["supervised", "gold_only", "self_trained"]
    assert load_reader(run).evaluate(facts(6, seed=3)) == metrics["reader"]["test"]["self_trained"]
    assert load_generator(run).evaluate(facts(6, seed=3)) == metrics["generator"]["test"]["self_trained"]
    assert len(read_lines(run / "predictions/reader-gold_only.jsonl")) == 12
    assert rows_of(load_examples(run / "synthetic.jsonl")) == read_lines(run / "synthetic.jsonl")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reader_training": {"learning_rat": 1}}, "did you mean 'reader.training.learning_rate'"),
        ({"generator_update": {"save_steps": 1}}, "generator.update.save_steps cannot be set"),
        ({"reader_update": {"lr_scheduler_type": "wavy"}}, "reader.update: wavy"),
        ({"generator": FirstWords()}, "this generator has no loss"),
        ({"data": {"train_dataset": facts(3, labelled=False)}}, "data.train holds plain text"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        tiny_trainer(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_a_folder_is_overwritten_only_if_it_is_a_run_and_that_was_asked(tmp_path):
    rule_trainer(tmp_path / "run").train()
    with pytest.raises(UsageError, match=r"other inputs: loop\.max_rounds was 2 and is now 1"):
        rule_trainer(tmp_path / "run", loop={"max_rounds": 1}).train()
    rule_trainer(tmp_path / "run", overwrite=True, loop={"max_rounds": 1}).train()
    assert not (tmp_path / "run/rounds/2").exists()
    with pytest.raises(UsageError, match="is not a run"):
        rule_trainer(tmp_path, overwrite=True)


def test_patience_holds_where_the_last_round_is_kept(tmp_path):
    loop = {"growth": 1, "max_rounds": 5, "patience": 2, "keep": "last"}
    metrics = tiny_trainer(tmp_path, with_dev_scores(tiny_reader(), [1, 3, 2, 2, 4, 5]), loop=loop).train()
    assert (metrics["rounds"][-1]["round"], metrics["reader"]["best_round"]) == (3, 3)
    assert metrics["stop_reason"] == "the reader's dev score stopped rising"
