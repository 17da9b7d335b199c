"""Whole runs with pretrained models, a teacher, or no labels."""

import pytest
import torch
from safetensors.torch import load_file

from hfselftrain import Generator, Reader, UsageError, load_examples, load_reader, train_recipe
from hfselftrain.data.schema import answer_spans, candidate_spans, make_example, to_dataset
from hfselftrain.generators.base import Draft
from hfselftrain.readers.base import Answer, Reading
from hfselftrain.reporting.summary import result_table
from hfselftrain.text.sentences import Span
from tests.support import FP32, facts, read_lines, rows_of, tiny_generator, tiny_trainer, write_lines

QA_SIDE = {"side": "qa"}


class AsksWho(Generator):
    """Asks who did it, and wrongly answers with the year."""

    proposes_answers = True

    def draft(self, passages, sources, count):
        words = [source.of(passage["context"]).split() for passage, source in zip(passages, sources, strict=True)]
        return [
            [Draft(f"Who {' '.join(part[1:4])}?", Span(source.end - 5, source.end - 1))]
            for part, source in zip(words, sources, strict=True)
        ]


class KnowsWho(Reader):
    """Finds the name, but is unsure about what was sold."""

    task = "span"

    def read(self, rows, top_k=1, within=None):
        readings = []
        for row in rows:
            end = row["context"].index(row["question"][3:-1])
            start = row["context"].rfind(" ", 0, end) + 1
            answers = [Answer(start, end, 0.2 if "sold" in row["question"] else 0.7), Answer(start, end + 5, 0.1)]
            readings.append(Reading(answers[:top_k], [0.0] * 3))
        return readings


@pytest.mark.parametrize(("kind", "task"), [("qa", "span"), ("cross-encoder", "sentence")])
def test_a_teacher_replaces_the_labels_and_drops_what_it_is_unsure_of(tiny, tmp_path, kind, task):
    loop = {"min_teacher_probability": 0.5, "max_rounds": 1, "initial_size": 10}
    trainer = tiny_trainer(tmp_path, load_reader(tiny[kind]), AsksWho(), teacher=KnowsWho(), oracle=QA_SIDE, loop=loop)
    metrics = trainer.train()
    rows = rows_of(load_examples(tmp_path / "synthetic.jsonl"))
    assert rows == read_lines(tmp_path / "synthetic.jsonl")
    assert len(rows) == 10
    for row in rows:
        source = Span(**row["source"])
        name = source.of(row["context"]).split()[0]
        assert row["answers"]["text"] == [name if task == "span" else source.of(row["context"])]
        assert row["teacher_answers"]["probability"] == [0.7, 0.1]
    assert metrics["rounds"][1]["candidates"]["teacher_unsure"] > 0
    assert metrics["teacher"]["dev"][trainer.reader.metric] == pytest.approx(
        100 if task == "span" else 11 / 18
    )  # all tied


def test_the_reader_labels_spans_within_the_source_sentence(tiny, tmp_path):
    loop = {"labels": "reader", "max_rounds": 1}
    tiny_trainer(tmp_path, load_reader(tiny["qa"]), AsksWho(), oracle=QA_SIDE, loop=loop).train()
    rows = read_lines(tmp_path / "rounds/1/candidates.jsonl")
    assert all(
        row["source"]["start"] <= start < end <= row["source"]["end"]
        for row in rows
        for start, end in answer_spans(row)
    )
    assert not all(row["answers"]["text"][0].isdigit() for row in rows)


def test_weights_are_averaged_with_the_start(tiny, tmp_path):
    def trained(share):
        reader = load_reader(tiny["qa"])
        trainer = tiny_trainer(tmp_path / str(share), reader, AsksWho(), loop={"max_rounds": 0, "start_share": share})
        trainer.train()
        return trainer.learners[0].weights[0]

    start, plain, averaged = load_file(f"{tiny['qa']}/model.safetensors"), trained(0), trained(0.25)
    assert not plain["qa_outputs.weight"].equal(start["qa_outputs.weight"])
    for name, tensor in averaged.items():
        torch.testing.assert_close(tensor, 0.25 * start[name] + 0.75 * plain[name])


def test_with_no_labels_dev_is_synthetic_and_the_run_says_so(tiny, tmp_path):
    data = {"train_dataset": None, "eval_dataset": None, "test_dataset": facts(3, seed=3)}
    trainer = tiny_trainer(tmp_path, load_reader(tiny["qa"]), AsksWho(), oracle=QA_SIDE, data=data)
    metrics = trainer.train()
    assert metrics["data"]["synthetic_dev"] == 18
    assert list(metrics["reader"]["test"]) == ["start", "supervised", "self_trained"]
    assert not set(trainer.splits.dev["passage_id"]) & {row["passage_id"] for row in trainer.synthetic}
    assert "dev scores are on synthetic" in result_table(trainer.folder)


def test_whole_documents_in_the_pool_are_cut_into_passages(tmp_path):
    document = make_example(" ".join(facts(100, seed=9, labelled=False)["context"]))
    pool = tiny_trainer(tmp_path, data={"unlabeled_dataset": to_dataset([document])}).splits.unlabeled
    assert max(map(len, pool["context"])) <= 600
    assert sum(len(candidate_spans(row)) for row in pool) == 300


@pytest.mark.parametrize(("reader", "generator"), [("encoder", "seq2seq"), ("qa", "causal")])
def test_a_recipe_with_lora_runs_and_its_record_runs_again(tiny, tmp_path, reader, generator):
    data = {"train": facts(20), "unlabeled": facts(9, seed=2, labelled=False), "test": facts(3, seed=3)}
    settings = {
        "data": {part: write_lines(tmp_path / f"{part}.jsonl", rows_of(rows)) for part, rows in data.items()},
        "reader": {"model": tiny[reader], "lora": {}, "config": FP32},
        "generator": {"model": tiny[generator], "training": {"max_steps": 100, "learning_rate": 1e-2}},
        "generator.update.max_steps": 1,
        "generator.decoding.max_new_tokens": 12,
        "teacher.model": tiny["qa"],
        "oracle": {"side": "qa+qg", "heuristics": ["ecio"]},
        "loop": {"initial_size": 4, "max_rounds": 1},
    }
    metrics = train_recipe(None, {**settings, "output_dir": tmp_path / "run"})
    assert (metrics["task"], metrics["rounds"][1]["selected"] > 0) == ("span", True)
    assert ("start" in metrics["reader"]["test"]) == (reader == "qa")
    assert load_reader(tmp_path / "run").evaluate(data["test"]) == metrics["reader"]["test"][metrics["reader"]["kept"]]
    again = train_recipe(tmp_path / "run/recipe.yaml", {"output_dir": tmp_path / "again"})
    assert again["reader"] | {"test_seconds": 0} == metrics["reader"] | {"test_seconds": 0}


def test_models_that_cannot_do_what_is_asked_are_refused(tiny, tmp_path):
    def refused(message, reader="qa", generator=None, **settings):
        with pytest.raises(UsageError, match=message):
            reader = load_reader(tiny[reader]) if isinstance(reader, str) else reader
            tiny_trainer(tmp_path, reader, generator or AsksWho(), oracle=QA_SIDE, **settings)

    refused("gives no answer spans", generator=tiny_generator())
    refused("cannot ask without it", generator=tiny_generator(), data={"train_dataset": None})
    refused("can be the teacher but not the reader", reader="seq2seq")
    refused("cannot label spans", teacher=load_reader("word-count"))
    refused("must name a model", loop={"labels": "teacher"})
    refused("remove one of the two", teacher=KnowsWho(), loop={"labels": "source"})
    refused("cannot do its task untrained", reader=load_reader(tiny["encoder"], train=False))
