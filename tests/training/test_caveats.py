from hfselftrain import load_examples, load_reader
from hfselftrain.reporting.summary import caveats, zero_scores
from tests.support import downloaded, facts, rows_of, tiny_trainer

ROUND_0 = {"max_rounds": 0}


def test_a_test_set_that_overlaps_training_is_named(tmp_path):
    metrics = tiny_trainer(tmp_path, data={"test_dataset": facts(3)}, loop=ROUND_0).train()
    assert any(note.startswith("6 test questions are also in train") for note in caveats(metrics))


def test_skipped_files_are_counted_in_the_report(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.txt").write_text("Ada built the boat. Bo sold it.")
    (tmp_path / "docs/b.pdf").write_text("cut short")
    tiny_trainer(tmp_path / "run", data={"unlabeled_dataset": load_examples(tmp_path / "docs")}, loop=ROUND_0).train()
    assert "could not be read, and were skipped: 1." in (tmp_path / "run/report.html").read_text()


def test_a_generator_is_not_scored_against_generated_questions(tmp_path, run):
    metrics = tiny_trainer(
        tmp_path, data={"eval_dataset": load_examples(run / "synthetic.jsonl")}, loop=ROUND_0
    ).train()
    assert metrics["rounds"][0]["dev"]["generator"] == {}
    assert any("dev scores are on synthetic questions" in note for note in caveats(metrics))


def test_a_dev_score_that_is_always_zero_is_named():
    def metrics(*scores):
        return {"reader": {"metric": "f1"}, "rounds": [{"dev": {"reader": {"f1": score}}} for score in scores]}

    assert len(zero_scores(metrics(0, 0))) == 1 and not zero_scores(metrics(0, 3))


def test_an_untrained_head_is_named(tmp_path, tiny):
    metrics = tiny_trainer(tmp_path, load_reader(tiny["encoder"], task="span"), loop=ROUND_0).train()
    assert any("no trained head" in note for note in caveats(metrics))


def test_a_question_that_is_cut_to_fit_the_window_is_reported(tiny, caplog):
    load_reader(tiny["qa"]).answer("Who built the boat? " * 200, rows_of(facts(1))[0]["context"])
    assert "question" in caplog.text and "cut" in caplog.text


def test_a_squad_2_reader_abstains_as_it_is_given():
    reader, text = (
        load_reader(downloaded("deepset/tinyroberta-squad2")),
        "The cafe is on the pier. The yard opens at six.",
    )
    assert reader.answer("Who painted the Mona Lisa?", text)["answer"] == ""
    assert "six" in reader.answer("When does the yard open?", text)["answer"]
