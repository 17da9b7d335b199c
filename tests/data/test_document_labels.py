import pytest

from hfselftrain import UsageError, evaluate_predictions, load_examples, load_reader
from hfselftrain.data.document_labels import DocumentNames
from hfselftrain.data.question_lists import read_questions
from tests.support import rows_of, write_lines

NAMES = [
    "billing/setup.md",
    "account/setup.md",
    "guide/doc_source/Fees and fares.md",
    "ferry/index.html",
    "c#.md",
    "reset.md",
]


@pytest.mark.parametrize(
    ("label", "matches"),
    [
        ("https://help.example.com/en/Billing/Setup.html?ref=1#top", ["billing/setup.md"]),
        ("help.example.com/billing/setup/", ["billing/setup.md"]),
        ("C:\\docs\\account\\setup.md", ["account/setup.md"]),
        ("guide/fees%20and%20fares", ["guide/doc_source/Fees and fares.md"]),
        ("https://example.com/ferry/", ["ferry/index.html"]),
        ("C#", ["c#.md"]),
        ("setup", ["billing/setup.md", "account/setup.md"]),
        ("set", []),
        ("password-reset", []),
        ("doc_source/setup", []),
    ],
)
def test_a_label_matches_by_whole_path_components(label, matches):
    assert DocumentNames(NAMES).matches(label) == matches


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/yard.md").write_text("# Yard\n\nBoats are lifted.\n\n# Hours\n\nThe yard opens at six.")
    (tmp_path / "docs/cafe.md").write_text("The cafe sells cakes.")
    return tmp_path / "docs"


def sheet(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return tmp_path / "a.csv"


def test_a_cell_names_one_document_or_several_or_none_and_converts_back(tmp_path, docs):
    labels = sheet(
        tmp_path, "question,URL\nWhen does it open?,https://x.org/yard\nWhat is there?,yard | cafe\nWho won?,\n"
    )
    rows = rows_of(load_examples(labels, documents=docs))
    assert [row["relevant_documents"] for row in rows] == [["yard.md"], ["yard.md", "cafe.md"], []]
    assert rows[0]["answers"]["text"] == ["The yard opens at six."] and not rows[2]["answers"]["text"]
    assert rows_of(load_examples(write_lines(tmp_path / "again.jsonl", rows))) == rows


def test_one_message_lists_all_labels_that_match_nothing_with_the_nearest_names(tmp_path, docs):
    with pytest.raises(
        UsageError, match=r"(?s)line 2: 'yards'.*nearest are yard\.md.*line 4: 'caffe'.*nearest are cafe\.md"
    ):
        load_examples(sheet(tmp_path, "question,page\nA?,yards\nB?,yard\nC?,caffe\n"), documents=docs)


def test_a_sheet_with_answers_keeps_them_unless_the_label_is_named(tmp_path, docs):
    labels = sheet(tmp_path, "question,answer,link\nWhen?,at six,cafe\n")
    assert load_examples(labels, documents=docs)[0]["answers"]["text"] == ["at six"]
    assert load_examples(labels, documents=docs, label="document")[0]["relevant_documents"] == ["cafe.md"]


def test_a_document_takes_its_best_passages_rank(tmp_path, docs):
    labels, reader = (
        sheet(tmp_path, "question,file\nAre boats lifted at six?,cafe\n"),
        load_reader("word-count", "passage"),
    )
    assert reader.evaluate(labels, documents=docs)["mrr"] == 0.5  # below two passages of one other document
    predictions = reader.answer_all(labels, documents=docs)
    assert evaluate_predictions(load_examples(labels, documents=docs), predictions)["mrr"] == 0.5
    with pytest.raises(UsageError, match="the labels name documents"):
        evaluate_predictions(labels, predictions)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "When, then?\r\n\r\n Who? \nWhen, then?"),
        ("a.csv", 'id,Query\n1,"When, then?"\n2,Who?\n3,"When, then?"'),
        ("a.jsonl", '{"question": "When, then?"}\n{"question": "Who?"}\n{"question": "When, then?"}'),
    ],
)
def test_a_list_of_questions_keeps_its_order_and_repeats(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_questions(tmp_path / name) == ["When, then?", "Who?", "When, then?"]


def test_a_link_is_not_taken_for_the_label_beside_what_may_be_the_answer(tmp_path, docs):
    labels = sheet(tmp_path, "question,response,link\nWhen?,At six.,yard\n")
    with pytest.raises(UsageError, match="found 'response'"):
        load_examples(labels)
    assert load_examples(labels, columns={"document": "link"}, documents=docs)[0]["relevant_documents"] == ["yard.md"]
