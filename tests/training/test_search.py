import shutil

import pytest

from hfselftrain import UsageError, commands, load_pipeline, load_retriever, train_recipe
from hfselftrain.reporting.summary import result_table
from hfselftrain.runs.layout import Run
from tests.support import FP32, facts, rows_of, write_lines


def settings(folder, tiny, **data):
    return {
        "output_dir": str(folder / "run"),
        "data": data,
        "reader": {"model": tiny["cross-encoder"], "config": FP32, "training": {"num_train_epochs": 1}},
        "generator.model": "direct-in",
        "retriever": {"model": [tiny["encoder"], tiny["qa"]], "config": FP32},
        "loop": {"initial_size": 4, "max_rounds": 1, "labels": "source"},
    }


@pytest.fixture(scope="module")
def linked(tmp_path_factory, tiny):
    """Trained on questions and links. Its embedders are random, and each question quotes its document."""
    folder, rows = tmp_path_factory.mktemp("linked"), []
    (folder / "docs").mkdir()
    for number, row in enumerate(rows_of(facts(60, labelled=False))):
        (folder / f"docs/p{number}.md").write_text(row["context"])
        rows.append({"question": f"{row['context'].split('.')[0]}?", "url": f"https://x.org/help/P{number}"})
    rows.append({"question": "Who sank?", "url": ""})
    files = {"train": write_lines(folder / "a.jsonl", rows[20:]), "test": write_lines(folder / "b.jsonl", rows[:20])}
    recipe = settings(folder, tiny, **files, unlabeled=str(folder / "docs"))
    return folder, recipe, train_recipe(None, recipe)


def test_links_select_the_passage_task_and_clear_evidence_moves_the_weights(linked):
    _, _, metrics = linked
    assert metrics["task"] == "passage" and metrics["pipeline"]["tuned"]
    assert metrics["retriever"]["weights"]["bm25"] >= 0.35
    arms = metrics["pipeline"]["test"]
    assert list(arms) == ["bm25", "dense", "untuned", "start", "supervised", "gold_only", "self_trained"]
    assert arms[metrics["pipeline"]["kept"]]["mrr"] > arms["untuned"]["mrr"] > arms["dense"]["mrr"]


def test_what_is_served_is_what_was_measured_and_the_report_shows_it(linked):
    folder, _, metrics = linked
    served = commands.evaluate(folder / "b.jsonl", model=folder / "run")
    assert served == pytest.approx(metrics["pipeline"]["test"][metrics["pipeline"]["kept"]])
    alone = commands.evaluate(folder / "b.jsonl", model=folder / "run", role="retriever")
    assert alone == pytest.approx(metrics["retriever"]["test"]["start"])
    assert "pipeline, test" in result_table(Run(folder / "run"))
    assert "<th>coverage</th><th>precision</th>" in (folder / "run/report.html").read_text()


def test_a_moved_run_answers_with_no_files_and_files_replace_its_index(linked, tmp_path):
    folder = linked[0]
    shutil.copytree(folder / "run", tmp_path / "moved")
    question = (folder / "docs/p7.md").read_text()
    assert commands.answer(tmp_path / "moved", question=question)[0]["document"] == "p7.md"
    assert commands.answer(tmp_path / "moved", folder / "docs/p9.md", question=question)[0]["document"] == "p9.md"


@pytest.mark.parametrize("lost", ["index/vectors-0.npy", "index/calibration.json", "retriever"])
def test_a_run_that_lost_part_of_its_search_is_named_and_repaired(linked, lost):
    folder, recipe, metrics = linked
    before, path = load_pipeline(folder / "run").search("Who built the boat?"), folder / "run" / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(UsageError, match="index"):
        load_pipeline(folder / "run")
    assert train_recipe(None, recipe) == metrics
    assert load_pipeline(folder / "run").search("Who built the boat?") == before


def test_an_faqs_questions_are_in_the_index_but_never_a_test_question(tmp_path, tiny):
    rows = [
        {"question": f"What of {at}?", "answer": row["context"]}
        for at, row in enumerate(rows_of(facts(20, labelled=False)))
    ]
    files = {
        "train": write_lines(tmp_path / "a.jsonl", rows[:16]),
        "test": write_lines(tmp_path / "b.jsonl", rows[14:]),
    }
    train_recipe(None, settings(tmp_path, tiny, **files))
    index = load_pipeline(tmp_path / "run").index
    assert {question for question, _ in index.questions} == {row["question"] for row in rows[:14]}
    assert len(index.passages) == 20


@pytest.mark.parametrize("labelled", [True, False])
def test_a_sentence_run_calibrates_on_its_dev_questions_and_tunes_only_on_labels(tmp_path, tiny, labelled):
    data = {"unlabeled": facts(30, seed=2, labelled=False)} | (
        {"train": facts(12), "test": facts(3, seed=3)} if labelled else {}
    )
    metrics = train_recipe(None, settings(tmp_path, tiny, **data) | {"task": "sentence"})
    assert metrics["pipeline"]["confidence"]["fitted_on"] == ("labelled" if labelled else "generated")
    assert bool(metrics["pipeline"]["test"]) == labelled and (labelled or not metrics["pipeline"]["tuned"])
    assert load_pipeline(tmp_path / "run").search("Who built the boat?")[0]["answer"].count(".") == 1


def test_a_built_in_reader_keeps_bm25_and_still_carries_its_index(tmp_path):
    recipe = {"reader.model": "word-count", "generator.model": "direct-in", "loop.max_rounds": 0, "task": "sentence"}
    metrics = train_recipe(None, {**recipe, "output_dir": str(tmp_path), "data.train": facts(8)})
    assert "pipeline" not in metrics and not (tmp_path / "retriever").exists()
    assert load_retriever(tmp_path).settings() == Run(tmp_path).read_recipe()["retriever"] == {"model": "bm25"}
    assert "confidence" in commands.answer(tmp_path, question="Who built the boat?")[0]
