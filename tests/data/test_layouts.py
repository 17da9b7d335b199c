import json

import pandas
import pytest

from hfselftrain import UsageError, load_examples

CONTEXT = "Ada met Bo. Then Bo left."
ROW = {"question": "Who left?", "answer": "Bo", "context": CONTEXT}
QA = {"question": "Who left?", "answers": [{"text": "Bo", "answer_start": 17}]}
MRQA = {"question": "Who left?", "answers": ["Bo"], "detected_answers": [{"text": "Bo", "char_spans": [[17, 18]]}]}
LAYOUTS = {
    "mrqa": [{"header": {"dataset": "x"}}, {"context": CONTEXT, "qas": [MRQA]}],
    "qas": [[{"context": CONTEXT, "qas": [QA]}]],
    "ragas": [{"user_input": "Who left?", "reference": "Bo", "reference_contexts": [CONTEXT]}],
    "data": [{"version": 1, "data": [ROW]}],
    **{
        orient: [json.loads(pandas.DataFrame([ROW]).to_json(orient=orient))] for orient in ("columns", "index", "split")
    },
}


def load(tmp_path, values, **options):
    (tmp_path / "a.json").write_text("\n".join(map(json.dumps, values)))
    return list(load_examples(tmp_path / "a.json", **options))


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_example(tmp_path, name):
    (row,) = load(tmp_path, LAYOUTS[name])
    assert (row["question"], row["context"]) == ("Who left?", CONTEXT)
    assert row["answers"] == {"text": ["Bo"], "answer_start": [17]}


def test_label_studio_counts_utf16_units_and_the_marked_occurrence_is_taken(tmp_path):
    text = "😀" * 6 + " Bo, Bo."
    mark = {"value": {"start": 13, "end": 15, "text": "Bo", "labels": ["Answer"]}}
    (row,) = load(tmp_path, [[{"data": {"question": "Who?", "text": text}, "annotations": [{"result": [mark]}]}]])
    assert row["answers"]["answer_start"] == [7]


def test_a_pair_with_label_0_never_becomes_gold(tmp_path):
    pairs = [{"question": "When?", "answer": text, "label": label} for text, label in (("At six.", 1), ("Blue.", 0))]
    (row,) = load(tmp_path, pairs)
    assert row["answers"]["text"] == ["At six."] and "Blue." in row["context"]


@pytest.mark.parametrize("name", ["response", "gold", "expected_output"])
def test_a_column_that_looks_like_the_answer_is_never_ignored(tmp_path, name):
    rows = [{"question": "Who left?", name: "Bo", "context": CONTEXT}]
    with pytest.raises(UsageError, match=name):
        load(tmp_path, rows)
    assert load(tmp_path, rows, columns={"answer": name})[0]["answers"]["text"] == ["Bo"]
