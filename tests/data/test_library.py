import os

import pytest

from hfselftrain import load_examples, load_reader
from hfselftrain.data import library
from hfselftrain.data.retrieval_sets import stands_alone


def test_the_index_is_cached_until_a_file_is_edited(tmp_path, monkeypatch):
    def answer():
        (found,) = load_reader("word-count").search("When does the yard open?", tmp_path, shortlist=1)
        return found["document"], found["answer"]

    (tmp_path / "cafe.txt").write_text("The cafe opens at ten.")
    (yard := tmp_path / "yard.txt").write_text("Hello. The yard opens at six.")
    assert answer() == ("yard.txt", "The yard opens at six.")
    with monkeypatch.context() as patch:
        patch.delattr(library, "load_examples")
        assert answer() == ("yard.txt", "The yard opens at six.")
    before = yard.stat()
    yard.write_text("Hello. The yard opens at two.")
    os.utime(yard, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answer() == ("yard.txt", "The yard opens at two.")


def test_a_question_with_no_known_word_still_gets_an_answer(tmp_path):
    (tmp_path / "a.txt").write_text("The cafe opens at ten.")
    assert len(load_reader("word-count").search("Why?", tmp_path)) == 1


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ({}, ["a.md", "b.txt", "guide/c.md", "guide/old/d.md"]),
        ({"include": ["*.md"], "exclude": ["old"]}, ["a.md", "guide/c.md"]),
        ({"include": ["**/*.md"], "exclude": "guide/old/"}, ["a.md", "guide/c.md"]),
        ({"include": ["guide/**"]}, ["guide/c.md", "guide/old/d.md"]),
        ({"include": ["vendor/*"]}, ["vendor/f.md"]),
    ],
)
def test_patterns_choose_a_folders_files(tmp_path, patterns, expected):
    for name in ("a.md", "b.txt", "guide/c.md", "guide/old/d.md", ".git/e.md", "vendor/f.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"This is {name}.")
    assert load_examples(tmp_path, **patterns)["document"][:] == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is being reviewed?", False),
        ("What does the author say about the blender?", False),
        ("What is the name of the product?", False),
        ("When did they move the ferry?", False),
        ("How much does it weigh?", False),
        ("Which virus is mentioned?", False),
        ("Who is the author of Moby-Dick?", True),
        ("When must deckhands renew their certificates?", True),
        ("What is a coronavirus?", True),
        ("Is it safe to receive a package from China?", True),
    ],
)
def test_questions_that_need_their_passage_are_told_apart(question, expected):
    assert stands_alone(question) == expected
