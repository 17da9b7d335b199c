import pandas
import pytest
from datasets import Dataset, DatasetDict

from hfselftrain import SelfTrainingArguments, UsageError, evaluate_predictions, load_examples
from hfselftrain.data.files import without_secrets
from tests.support import rows_of, write_lines

ROWS = [
    {"question": "Who left?", "answer": "Bo", "context": "Ada met him. Then Bo left."},
    {"question": "Who sank?", "answer": None, "context": "The yard opens at six."},
]


def saved(folder):
    DatasetDict(train=Dataset.from_list(ROWS)).save_to_disk(folder / "saved")
    return folder / "saved"


SOURCES = {
    "rows": lambda _: ROWS,
    "DataFrame": lambda _: pandas.DataFrame(ROWS),
    "DatasetDict": lambda _: DatasetDict(train=Dataset.from_list(ROWS), test=Dataset.from_list(ROWS[:1])),
    "save_to_disk": saved,
    "paths": lambda folder: folder.glob("*.jsonl"),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_what_people_pass_from_python_reads_like_a_file(tmp_path, kind):
    wanted = load_examples(write_lines(tmp_path / "a.jsonl", ROWS))
    found = load_examples(SOURCES[kind](tmp_path))
    assert all(found[name][:] == wanted[name][:] for name in ("question", "context", "answers"))


@pytest.mark.parametrize("source", [None, float("nan"), 3, b"a.csv", [None], {"a": 1}])
def test_a_wrong_type_is_a_usage_error(source):
    with pytest.raises(UsageError, match="is no data"):
        load_examples(source)


def test_examples_that_a_user_edited_are_checked_again():
    edited = load_examples(ROWS).map(lambda row: {"context": f"Bo's day. {row['context']}"})
    assert load_examples(edited)[0]["answers"] == {"text": ["Bo"], "answer_start": [28]}
    with pytest.raises(UsageError, match="Bo"):
        load_examples(load_examples(ROWS).map(lambda row: {"context": "It rained."}))


def test_arguments_are_checked_as_a_recipe_is():
    with pytest.raises(UsageError, match="overwrite"):
        SelfTrainingArguments(output_dir="run", overwrite="no")
    with pytest.raises(UsageError, match="skip_bad_rows"):
        load_examples(ROWS, skip_bad_rows="no")


def test_predictions_for_other_questions_and_repeated_keys_are_refused(tmp_path):
    rows = rows_of(examples := load_examples(ROWS))
    predictions = [{"id": row["id"], "question": "Who won?", "answer": "Bo"} for row in rows]
    with pytest.raises(UsageError, match="2 of 2 predictions were made for another question"):
        evaluate_predictions(examples, predictions, task="span")
    (tmp_path / "a.json").write_text('{"a": "Bo", "a": "Ada"}')
    with pytest.raises(UsageError, match="'a' is given twice"):
        evaluate_predictions(examples, tmp_path / "a.json")


def test_a_url_loses_its_secrets():
    assert without_secrets("see s3://me:pw@host/a.csv?token=x&v=2 now") == "see s3://host/a.csv?v=2 now"
