import errno
import json
import signal
import subprocess
import sys

import pytest

from hfselftrain import SelfTrainerCallback, UsageError, load_generator, load_reader
from hfselftrain.backends import ctranslate, pretrained
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.runs.writer import RunWriter
from hfselftrain.training import learner
from tests.support import ROOT, facts, outcome, rows_of, tiny_trainer
from tests.training.test_pretrained_runs import AsksWho, KnowsWho


def lstm_trainer(folder, tiny=None, **settings):
    return tiny_trainer(folder, data={"test_dataset": facts(3, seed=3)}, loop={"max_rounds": 3}, **settings)


def span_trainer(folder, tiny):
    """With a start, LoRA, a teacher, a threshold to calibrate and averaged weights."""
    unanswerable = [make_example(row["context"], "Who sank?") for row in rows_of(facts(2, seed=8))]
    data = {"train_dataset": to_dataset(rows_of(facts(6)) + unanswerable), "test_dataset": facts(3, seed=3)}
    loop = {"start_share": 0.2, "end_on_gold": True, "keep_picks": True}
    reader = load_reader(tiny["qa"], lora={"r": 2})
    return tiny_trainer(folder, reader, AsksWho(), teacher=KnowsWho(), oracle={"side": "qa"}, data=data, loop=loop)


@pytest.mark.parametrize("make", [lstm_trainer, span_trainer])
def test_a_run_whose_disk_fills_at_every_stage_ends_like_an_unbroken_one(tmp_path, tiny, monkeypatch, make):
    steps, take_steps = [], learner.take_steps
    monkeypatch.setattr(learner, "take_steps", lambda *given: steps.append(given[3]) or take_steps(*given))
    make(tmp_path / "whole", tiny).train()
    unbroken_steps, replace, failed = steps[:], RunWriter.write, []
    steps.clear()

    def fill_up(self, name, write):
        """Each stage fails once, when all its work is done but for the note that it is."""

        def half(partial):
            partial.write_text("{")
            raise OSError(errno.ENOSPC, "No space left on device")

        is_new = name.parent == self.stages and name not in failed
        failed.extend([name] * is_new)
        replace(self, name, half if is_new else write)

    monkeypatch.setattr(RunWriter, "write", fill_up)
    for _ in range(40):
        try:
            make(tmp_path / "broken", tiny).train()
            break
        except UsageError as error:
            assert "No space left on device" in str(error)
    assert len(failed) > 12
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
    assert sorted(steps) == sorted(unbroken_steps * 2)


def test_a_killed_run_resumes(tmp_path):
    code = """
import os, signal, sys
from transformers import TrainerCallback
from hfselftrain.metrics.generation import Meteor
from tests.runs.test_resume import lstm_trainer
class Kill(TrainerCallback):
    steps = 0
    def on_step_end(self, *arguments, **options):
        self.steps += 1
        if self.steps == 8:
            os.kill(os.getpid(), signal.SIGKILL)
lstm_trainer(sys.argv[1], callbacks=[Kill()]).train()
"""
    killed = subprocess.run([sys.executable, "-c", code, tmp_path / "killed"], cwd=ROOT, capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert (tmp_path / "killed/rounds/stages/select-1.json").exists()
    for name in ("killed", "whole"):
        lstm_trainer(tmp_path / name).train()
    assert outcome(tmp_path / "killed") == outcome(tmp_path / "whole")


def test_only_round_0_the_best_and_the_latest_weights_are_kept(trained):
    for role in trained.learners:
        files = {path.stem for path in trained.folder.rounds.glob(f"weights/{role.curve}*")}
        assert files == {f"{role.curve}-{round}" for round in (0, role.best_round, 2)}


def test_a_finished_run_is_not_trained_again(tmp_path, monkeypatch):
    first = lstm_trainer(tmp_path)
    metrics = first.train()
    monkeypatch.delattr(learner, "take_steps")
    again = lstm_trainer(tmp_path)
    assert again.train() == metrics
    assert again.reader.answer_all(facts(2))[:] == first.reader.answer_all(facts(2))[:]


def test_changed_inputs_are_refused_by_name(tmp_path, tiny):
    def train(passages, **settings):
        data = {"unlabeled_dataset": to_dataset(passages)}
        tiny_trainer(tmp_path, loop={"max_rounds": 0}, data=data, **settings).train()

    passages = rows_of(facts(6, seed=2, labelled=False))
    train(passages)
    before = outcome(tmp_path)
    edited = make_example("Ada sold it. Bo did not.", document="document 2-0")
    message = "in data.unlabeled, edited: 'document 2-0'; in data.unlabeled, removed: 'document 2-2'; seed was 0 and"
    with pytest.raises(UsageError, match=message):
        train([edited, *passages[1:4]], seed=1)
    assert outcome(tmp_path) == before


def test_a_resumed_run_keeps_its_engine_and_precision(tmp_path, tiny, monkeypatch):
    def train():
        generator = load_generator(tiny["seq2seq"], decoding={"max_new_tokens": 3})
        tiny_trainer(tmp_path, generator=generator, loop={"max_rounds": 0}).train()
        return generator.backend.engine, generator.backend.precision

    with monkeypatch.context() as first_machine:
        first_machine.setattr(ctranslate, "find_spec", lambda name: None)
        first_machine.setattr(pretrained, "supports_bf16", lambda: False)
        train()
    monkeypatch.setattr(pretrained, "supports_bf16", lambda: True)
    assert train() == ("transformers", "fp32")


def test_two_runs_cannot_share_a_folder(tmp_path):
    class StartsAnother(SelfTrainerCallback):
        def on_round_end(self, state):
            with pytest.raises(UsageError, match="another run is using"):
                tiny_trainer(tmp_path, overwrite=True).train()

    tiny_trainer(tmp_path, loop={"max_rounds": 0}, callbacks=[StartsAnother()]).train()
    assert json.loads((tmp_path / "metrics.json").read_text())["stop_reason"]


@pytest.mark.parametrize("lost", ["reader/model.safetensors", "synthetic.jsonl", "predictions/reader-supervised.jsonl"])
def test_a_finished_run_repairs_a_file_that_it_lost(tmp_path, lost):
    lstm_trainer(tmp_path).train()
    whole = outcome(tmp_path)
    (tmp_path / lost).unlink()
    lstm_trainer(tmp_path).train()
    assert outcome(tmp_path) == whole


def test_damaged_weights_are_refused_by_name(tmp_path):
    lstm_trainer(tmp_path).train()
    for path in (tmp_path / "rounds").rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(UsageError, match=r"\.safetensors is damaged"):
        lstm_trainer(tmp_path).train()
