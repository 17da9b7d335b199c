import os

from hfselftrain import load_reader
from hfselftrain.retrieval import cache


def test_the_index_is_cached_until_a_file_is_edited(tmp_path, monkeypatch):
    def answer():
        (found,) = load_reader("word-count").search("When does the yard open?", tmp_path, shortlist=1)
        return found["document"], found["answer"]

    (tmp_path / "cafe.txt").write_text("The cafe opens at ten.")
    (yard := tmp_path / "yard.txt").write_text("Hello. The yard opens at six.")
    assert answer() == ("yard.txt", "The yard opens at six.")
    with monkeypatch.context() as patch:
        patch.delattr(cache, "load_examples")
        assert answer() == ("yard.txt", "The yard opens at six.")
    before = yard.stat()
    yard.write_text("Hello. The yard opens at two.")
    os.utime(yard, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answer() == ("yard.txt", "The yard opens at two.")


def test_a_question_with_no_known_word_still_gets_an_answer(tmp_path):
    (tmp_path / "a.txt").write_text("The cafe opens at ten.")
    assert len(load_reader("word-count").search("Why?", tmp_path)) == 1
