import bz2
import gzip
import json
import lzma

import pytest
from datasets import Dataset

from hfselftrain import UsageError, load_examples
from hfselftrain.data.schema import FEATURES, answer_spans, candidate_labels, candidate_spans
from tests.support import facts, real, rows_of, write_lines

CONTEXT = "Ada won. Parisians love Paris."
WIKIQA = (
    "QuestionID\tQuestion\tDocumentID\tDocumentTitle\tSentenceID\tSentence\tLabel\n"
    'Q1\twho sang\tD1\tSong\tD1-0\t"Go is a song.\t0\n'
    'Q1\twho sang\tD1\tSong\tD1-1\tAda sang it".\t1\n'
    "Q2\twhen\tD2\tDay\tD2-0\tNA\t0\n"
)
TRECQA = """<QApairs id='32.1'>
<question>
Who\tsells\tit\t?
WP\tVBZ\tPRP\t.
</question>
<positive>
AT&T\tsells\tit\t-LRB-\tnow\t-RRB-\t.
NNP\tVBZ
</positive>
<negative>
It\trains\t.
PRP\tVBZ
</negative>
</QApairs>
<QApairs id='32.2'>
<question>
Why\t?
</question>
</QApairs>
"""


def squad(*questions):
    return {"data": [{"title": "Town", "paragraphs": [{"context": CONTEXT, "qas": list(questions)}]}]}


def load(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return rows_of(load_examples(path))


def judged(row):
    return dict(zip((span.of(row["context"]) for span in candidate_spans(row)), candidate_labels(row), strict=True))


def test_squad_with_an_unanswerable_question(tmp_path):
    answered = {"id": 7, "question": "Who won?", "answers": [{"text": "Ada", "answer_start": 0}]}
    impossible = {"id": "b", "question": "Who lost?", "answers": [], "is_impossible": True}
    first, second = load(tmp_path, "a.json", json.dumps(squad(answered, impossible)))
    assert (first["id"], first["title"], first["document"], first["context"]) == ("7", "Town", "Town", CONTEXT)
    assert judged(first) == {"Ada won.": True, "Parisians love Paris.": False}
    assert second["answers"] == {"text": [], "answer_start": []}
    assert first["passage_id"] == second["passage_id"]


@pytest.mark.parametrize(
    ("context", "answer", "start"),
    [
        (CONTEXT, {"text": "Paris"}, 24),
        (CONTEXT, {"text": "Paris", "answer_start": 9}, 9),
        (" Ada won.", {"text": "Ada", "answer_start": 1}, 1),
        ("Hi. Ada won.", {"text": " Ada", "answer_start": 3}, 4),
        ("Ada.\r\nHi.\r\nAda won.", {"text": "Ada", "answer_start": 9}, 11),
        ("A\r\n" * 9 + "Ada, Ada.", {"text": "Ada", "answer_start": 23}, 32),
    ],
)
def test_good_offsets_are_kept_and_bad_ones_moved(tmp_path, context, answer, start):
    (row,) = load(tmp_path, "a.jsonl", json.dumps({"context": context, "question": "Who?", "answers": [answer]}))
    assert row["context"] == context
    assert row["answers"] == {"text": [answer["text"].strip()], "answer_start": [start]}


def test_white_space_around_a_question_does_not_count_towards_its_limit(tmp_path):
    (row,) = load(tmp_path, "a.json", json.dumps(squad({"question": " " * 25_000 + "Who? ", "answers": []})))
    assert row["question"] == "Who?"


def test_a_dataset_in_the_hubs_squad_layout():
    row = {"id": "a", "title": "T", "context": CONTEXT, "question": "Who won?"}
    dataset = load_examples(Dataset.from_list([{**row, "answers": {"text": ["Ada"], "answer_start": [0]}}]))
    assert dataset.features == FEATURES
    assert dataset[0]["answers"] == {"text": ["Ada"], "answer_start": [0]}


def test_wikiqa_quotes_are_text(tmp_path):
    first, second = load(tmp_path, "w.tsv", WIKIQA)
    assert judged(first) == {'"Go is a song.': False, 'Ada sang it".': True}
    assert judged(second) == {"NA": False}
    assert not first["pooled"]


def test_trecqa_xml_and_csv_agree(tmp_path, caplog):
    (from_xml,) = load(tmp_path, "t.xml", TRECQA)
    table = "qtext,label,atext\nWho sells it ?,0,It rains .\nWho sells it ?,1,AT&T sells it ( now ) .\n"
    (from_csv,) = load(tmp_path, "t.csv", table)
    assert from_xml["id"] == "32.1"
    assert judged(from_xml) == {"AT&T sells it ( now ) .": True, "It rains .": False}
    assert from_xml["context"] == from_csv["context"]
    assert "questions with no candidate, skipped: 1" in caplog.text


def test_msmarco_layouts_agree_and_repeated_passages_keep_their_own_offsets(tmp_path):
    passages = [{"passage_text": text, "is_selected": flag} for text, flag in [("Same.", 0), ("Same.", 1), ("No.", 0)]]
    as_lists = {key: [passage[key] for passage in passages] for key in passages[0]}
    layouts = [
        {"query": "why", "query_id": 5, "passages": passages},
        {"query": "why", "query_id": 5, "passages": as_lists},
        {"query": {"0": "why"}, "query_id": {"0": 5}, "passages": {"0": passages}},
    ]
    first, *others = (load(tmp_path, "m.json", json.dumps(layout)) for layout in layouts)
    assert others == [first, first]
    assert sorted(candidate_labels(first[0])) == [False, False, True]


def test_text_is_cut_into_paragraphs_and_long_ones_at_sentence_ends(tmp_path):
    long = " ".join(f"Fact number {number} is here." for number in range(300))
    first, *rest = load(tmp_path, "a.txt", f"One line\nwrapped.\n \n{long}\n")
    assert (first["context"], first["question"], first["document"]) == ("One line wrapped.", "", "a.txt")
    assert len(rest) == 3
    assert " ".join(row["context"] for row in rest) == long


@pytest.mark.parametrize(
    ("name", "content"),
    [("w.tsv", WIKIQA), ("t.xml", TRECQA), ("a.txt", "Zoë won.\n\nIt rained."), ("a.jsonl", '{"text": "Hi."}\n\n')],
)
def test_files_as_windows_saves_them_and_compressed_read_the_same(tmp_path, name, content):
    def comparable(rows):
        return [{**row, "document": ""} for row in rows]

    clean = comparable(load(tmp_path, name, content))
    assert comparable(load(tmp_path, name, "\ufeff" + content.replace("\n", "\r\n"))) == clean
    for suffix, library in ((".gz", gzip), (".xz", lzma), (".bz2", bz2)):
        assert comparable(load(tmp_path, name.upper() + suffix, library.compress(content.encode()))) == clean


def test_examples_survive_a_round_trip(tmp_path):
    rows = rows_of(facts(3))
    assert rows_of(load_examples(write_lines(tmp_path / "a.jsonl", rows))) == rows


def test_a_folder_counts_what_it_skips(tmp_path, caplog):
    (tmp_path / "part [1]").mkdir()
    for name in ("part [1]/a.txt", "z.txt", ".hidden.txt", "photo.png"):
        (tmp_path / name).write_text("Ada won.")
    assert [row["document"] for row in load_examples(tmp_path)] == ["part [1]/a.txt"]
    for note in ("hidden files, skipped: 1", "(.png), skipped: 1", "repeated passages, kept once: 1"):
        assert note in caplog.text


def test_repeated_ids_are_made_unique(tmp_path):
    rows = [{**row, "id": "a"} for row in rows_of(facts(1))]
    assert load_examples(write_lines(tmp_path / "a.jsonl", rows))["id"][:] == ["a", "a#2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "Hi."}\n{"text": ', "a.jsonl, line 2: not valid JSON"),
        ("a.jsonl", '{"text": "Hi."}\n{"text": 5}', "line 2: 'text' must be text"),
        ("a.jsonl", '{"body": "Hi."}', "fit no known layout"),
        ("a.json", json.dumps(squad({"question": "Who?", "answers": [{"text": "Bo"}]})), r"qas\[0\].*'Bo' is not in"),
        ("a.json", json.dumps(squad({"question": " ", "answers": []})), "the question is empty"),
        ("a.txt", "Ada".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", "", "holds no questions and no text"),
        ("a.txt.gz", gzip.compress(b"Ada won." * 50)[:-9], "cannot be read"),
        ("w.tsv", WIKIQA + "Q3\tshort\n", "line 5: 2 cells"),
        ("w.tsv", WIKIQA.replace("\t1\n", "\tmaybe\n"), "line 3: 'Label' must be 0 or 1"),
        ("t.xml", TRECQA[:-12], "id='32.2'> is cut short"),
        ("a.odt", "x", "this format is not read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_is_named(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "questions", "candidates"),
    [
        ("wikiqa/WikiQA-train.tsv.gz", 2118, 20360),
        ("wikiqa/WikiQA-test.tsv", 633, 6165),
        ("trecqa/TEST.xml.gz", 95, 1517),
        ("trecqa/test.csv", 95, 1517),
        ("msmarco/train_v1.1.sample.jsonl.gz", 250, None),
        ("msmarco/train_v2.1.sample.jsonl.gz", 500, None),
        ("squad/train-v1.1.json.xz", 87599, None),
        ("squad/dev-v2.0.json.gz", 11873, None),
        ("covidqa/200423_covidQA.json.gz", 1380, None),
    ],
)
def test_real_files_load_whole(name, questions, candidates):
    rows = rows_of(load_examples(real(name)))
    assert len({row["id"] for row in rows}) == questions
    assert candidates in (None, sum(len(row["candidates"]["start"]) for row in rows))
    for row in rows:
        assert [span.of(row["context"]) for span in answer_spans(row)] == row["answers"]["text"]
        assert any(candidate_labels(row)) == bool(row["answers"]["text"])
