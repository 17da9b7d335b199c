"""One-shot augmentation, as in Lu's study, and work that runs share."""

import pytest
import torch

from hfselftrain import load_generator, load_reader
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.generators.base import Draft
from hfselftrain.generators.baselines.rules import DirectInGenerator
from hfselftrain.selection.labels import with_unanswerable
from hfselftrain.selection.pool import CandidatePool
from hfselftrain.training.learner import Learner
from tests.support import TINY, facts, needs_parser, outcome, read_lines, rows_of, tiny_generator, tiny_trainer

ONE_SHOT = {"initial_size": None, "initial_share": 0.5, "max_rounds": 1, "restart": True, "keep": "last"}


def with_some_unanswerable(dataset):
    rows = rows_of(dataset)
    return to_dataset([*rows, *(make_example(row["context"], "Who ate the soup?") for row in rows[::4])])


@pytest.mark.parametrize("generator", ["cloze", "answer-aware-qg"])
def test_withheld_passages_give_the_rows_that_fresh_weights_train_on(generator, tmp_path, monkeypatch):
    needs_parser()
    starts, fit_stage = [], Learner._fit_stage

    def recorded(self, rows, *arguments):
        if self.role.name == "reader":
            starts.append((self.role.model.projection.weight.clone(), rows))
        return fit_stage(self, rows, *arguments)

    monkeypatch.setattr(Learner, "_fit_stage", recorded)
    trainer = tiny_trainer(
        tmp_path,
        load_reader("bidaf", config=TINY),
        load_generator(generator) if generator == "cloze" else tiny_generator(generator),
        loop={**ONE_SHOT, "gold_only": False},
        oracle={"heuristics": ["random"]},
        data={"unlabeled_dataset": None, "test_dataset": with_some_unanswerable(facts(4, seed=5))},
        train_share=0.5,
    )
    metrics = trainer.train()
    (fresh, gold), (restarted, mix) = starts
    assert torch.equal(fresh, restarted)
    assert (len(gold), len(mix), metrics["reader"]["best_round"]) == (16, 32, 1)
    synthetic = read_lines(tmp_path / "synthetic.jsonl")
    assert not {row["context"] for row in synthetic} & {row["context"] for row in gold}
    abstaining = metrics["reader"]["test"]["always_abstain"]
    assert (abstaining["f1"], abstaining["answerable_f1"]) == (20, 0)


def test_unanswerable_rows_move_to_a_passage_without_their_answer():
    picks = rows_of(facts(20))
    moved = with_unanswerable(picks, 0.25, seed=0)
    changed = [(old, new) for old, new in zip(picks, moved, strict=True) if old != new]
    assert len(changed) == 10
    for old, new in changed:
        assert (new["question"], new["answers"]["text"]) == (old["question"], [])
        assert old["answers"]["text"][0] not in new["context"]


def test_auto_gives_the_labels_own_share_of_unanswerable_rows(tmp_path):
    needs_parser()
    tiny_trainer(
        tmp_path,
        load_reader("bidaf", config=TINY),
        load_generator("cloze"),
        loop={"initial_size": 20, "max_rounds": 1, "unanswerable": "auto"},
        data={"train_dataset": with_some_unanswerable(facts(16))},
        oracle={"side": "qa"},
    ).train()
    assert sum(not row["answers"]["text"] for row in read_lines(tmp_path / "synthetic.jsonl")) == 4


def test_a_shared_round_0_and_control_change_no_result_and_are_not_taken_for_other_settings(tmp_path, monkeypatch):
    def run(name, heuristic="loss", **settings):
        fits.clear()
        data = {"test_dataset": facts(3, seed=3)}
        tiny_trainer(tmp_path / name, oracle={"heuristics": [heuristic]}, data=data, **settings).train()
        return sum(round == 0 for _, round in fits), sum(curve.endswith("gold_only") for curve, _ in fits)

    fits, fit, cache = [], Learner.fit, tmp_path / "cache"
    monkeypatch.setattr(
        Learner, "fit", lambda *given, **named: fits.append((given[0].curve, given[2])) or fit(*given, **named)
    )
    assert run("first", "minimax", cache_dir=cache) == (2, 4)
    assert run("second", cache_dir=cache) == (0, 0)
    assert run("other rate", cache_dir=cache, reader_update={"learning_rate": 0.1}) == (0, 2)
    assert run("other seed", cache_dir=cache, seed=1) == (2, 4)
    assert run("alone") == (2, 4)
    assert outcome(tmp_path / "second") == outcome(tmp_path / "alone")


@pytest.mark.parametrize(("keep_repeats", "pairs"), [(False, 4), (True, 8)])
def test_one_question_for_several_answers_is_kept_only_on_demand(keep_repeats, pairs):
    class Forgetful(DirectInGenerator):
        def propose(self, passage):
            return super().propose(passage)[:2]

        def draft(self, passages, sources, count):
            return [[Draft("What happened?", source)] * count for source in sources]

    pool = CandidatePool(facts(4, labelled=False), [], seed=0, keep_repeats=keep_repeats)
    rows, counts = pool.generate(Forgetful(), 100, per_source=2, round=1)
    assert (len({row["id"] for row in rows}), len(rows), counts["repeated"]) == (pairs, pairs, 16 - pairs)
