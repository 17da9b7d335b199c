import json
import shutil

import pytest

from hfselftrain import UsageError, load_reader
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.text.sentences import Span

TEXTS = ["The yard opens at six, says the sign on the gate of the yard.", "Ferries run.", "It opens."]


def test_word_count_baselines():
    def scores(name):
        return {item["corpus_id"]: item["score"] for item in load_reader(name).rank("When yard opens?", TEXTS)}

    assert list(scores("word-count").items()) == [(0, 2), (2, 1), (1, 0)]
    assert scores("norm-word-count") == pytest.approx({0: 2 / 16, 1: 0, 2: 1 / 3})


def test_an_answer_has_offsets_into_the_text():
    text = "  Ferries run.\r\nThe yard opens at six."
    found = load_reader("word-count").answer("When does the yard open?", text)
    assert found["answer"] == text[found["start"] : found["end"]] == "The yard opens at six."


def test_reading_within_a_range():
    row = make_example(" ".join(TEXTS), "When yard opens?")
    (reading,) = load_reader("word-count").read([row], top_k=5, within=[Span(63, len(row["context"]))])
    assert [answer.span.of(row["context"]) for answer in reading.answers] == ["It opens.", "Ferries run."]


def test_a_search_is_not_won_by_a_one_sentence_passage():
    passages = to_dataset([make_example(TEXTS[1]), make_example(f"{TEXTS[0]} {TEXTS[2]}")])
    assert load_reader("word-count").search("When yard opens?", passages)[0]["answer"] == TEXTS[0]


def test_what_cannot_be_loaded_is_named(run, tmp_path):
    with pytest.raises(UsageError, match="is a generator, not a reader"):
        load_reader(run / "generator")
    with pytest.raises(UsageError, match="holds no saved reader"):
        load_reader(tmp_path)
    with pytest.raises(UsageError, match="no weights yet"):
        load_reader("attentive-reader").answer("Who?", "Ada.")
    copy = shutil.copytree(run / "reader", tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UsageError, match="cannot be loaded"):
        load_reader(copy)
    (copy / "hfselftrain.json").write_text(json.dumps({"format": 99, "role": "reader"}))
    with pytest.raises(UsageError, match="newer hfselftrain"):
        load_reader(copy)
