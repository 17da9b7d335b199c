from itertools import accumulate

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hfselftrain import UsageError
from tests.support import facts, tiny_trainer


def test_tensorboard_gets_one_session_whose_steps_go_on_across_rounds(tmp_path):
    training = {"num_train_epochs": 1, "report_to": "tensorboard", "logging_steps": 1}
    settings = {"reader_training": training, "generator_training": training}
    metrics = tiny_trainer(tmp_path, data={"test_dataset": facts(2, seed=3)}, **settings).train()
    (session,) = (tmp_path / "runs").iterdir()
    events = EventAccumulator(str(session)).Reload()
    for role, metric in (("reader", "map"), ("generator", "bleu4")):
        ends = list(accumulate(entry["steps"][role] for entry in metrics["rounds"]))
        steps = list(range(1, ends[-1] + 1))
        assert [event.step for event in events.Scalars(f"train/{role}/loss")] == steps
        assert [event.step for event in events.Scalars(f"train/{role}_gold_only/loss")] == steps[ends[0] :]
        scores = {event.step: event.value for event in events.Scalars(f"eval/{role}/{metric}")}
        dev = [entry["dev"][role][metric] for entry in metrics["rounds"]]
        assert scores == pytest.approx(dict(zip(ends, dev, strict=True)))


def test_an_unknown_integration_is_refused_before_training(tmp_path):
    with pytest.raises(UsageError, match=r"reader\.update\.report_to: abacus is not supported"):
        tiny_trainer(tmp_path, reader_update={"report_to": "abacus"})
