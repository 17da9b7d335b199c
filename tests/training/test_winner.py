import itertools
from dataclasses import replace

import pytest

from hfselftrain import load_reader
from hfselftrain.reporting.summary import kept_note
from hfselftrain.training import arms
from hfselftrain.training.arms import Arm, winner
from hfselftrain.training.context import RunContext
from tests.support import facts, outcome, read_lines, tiny_trainer


def arm(right, size=40):
    return Arm({}, {"f1": right / size}, {str(at): [float(at < right), 1] for at in range(size)})


@pytest.mark.parametrize(
    ("right", "kept"),
    [
        ((20, 20, 20, 21), "start"),
        ((10, 20, 20, 21), "supervised"),
        ((10, 12, 30, 20), "gold_only"),
        ((10, 12, 14, 30), "self_trained"),
        ((30, 12, 14, 20), "start"),
    ],
)
def test_the_arm_that_changed_least_wins_unless_dev_can_tell(right, kept):
    names = ("start", "supervised", "gold_only", "self_trained")
    assert winner(dict(zip(names, map(arm, right), strict=True)), "f1") == kept


@pytest.mark.parametrize("name", ["supervised", "gold_only", "self_trained"])
def test_the_winner_is_what_is_saved_also_after_a_resume(tmp_path, monkeypatch, name):
    def train():
        return tiny_trainer(tmp_path, data={"test_dataset": facts(3, seed=3)}, loop={"max_rounds": 1}).train()

    # Dev scores that rise with every call, so that each arm has weights of its own.
    rising, evaluation = itertools.count(), RunContext.evaluation
    monkeypatch.setattr(
        RunContext,
        "evaluation",
        lambda run, role, *given, **options: replace(
            evaluation(run, role, *given, **options), metrics={role.metric: next(rising)}
        ),
    )
    monkeypatch.setattr(arms, "winner", lambda given, metric: name if name in given else "supervised")
    assert train()["reader"]["kept"] == name
    saved = load_reader(tmp_path).answer_all(facts(3, seed=3))[0]["candidate_scores"]
    tested = {path.stem: read_lines(path)[0]["candidate_scores"] for path in tmp_path.glob("predictions/reader-*")}
    assert [arm for arm, scores in tested.items() if scores == pytest.approx(saved)] == [f"reader-{name}"]
    whole = outcome(tmp_path)
    train()
    assert outcome(tmp_path) == whole


@pytest.mark.parametrize(("keep", "competes"), [("winner", True), ("best", False), ("last", False)])
def test_only_winner_trains_the_control_with_no_test_set(tmp_path, keep, competes):
    result = tiny_trainer(tmp_path, loop={"keep": keep, "max_rounds": 1}).train()["reader"]
    assert ("gold_only" in result) == competes and result["kept"]


def test_unchanged_weights_under_the_name_self_trained_are_said_to_be_so(tmp_path):
    metrics = tiny_trainer(
        tmp_path, data={"test_dataset": facts(3, seed=3)}, reader_update={"num_train_epochs": 0}
    ).train()
    assert metrics["reader"]["kept"] == metrics["reader"]["self_trained_is"] == "supervised"
    assert "they are those of supervised" in kept_note(metrics, "reader") in (tmp_path / "report.html").read_text()
