import random

import pytest
from nltk.tokenize import NLTKWordTokenizer

from hfselftrain import UsageError, load_examples
from hfselftrain.data.schema import candidate_spans
from hfselftrain.data.vectors import load_word_vectors
from hfselftrain.text.sentences import split_sentences
from hfselftrain.text.words import split_words, word_spans
from tests.support import real, rows_of

PIECES = ["Ada", "won.", "Dr.", "3.5", "İ", "😀", "他来了。", '"No!"', "can't", "(x)", " ", "  ", "\n", "\r\n", "\n\n"]


def nltk_words(text):
    tokenizer = NLTKWordTokenizer()
    return tuple(word for span in split_sentences(text) for word in tokenizer.tokenize(span.of(text).lower()))


@pytest.mark.parametrize(
    "text",
    [
        'She said "I can\'t, and I cannot" (twice).',
        "It cost $1,200.50 -- 5% more... in the U.S. at 3:30; e-mail a@b.org?",
        "The dogs' owner's gonna say ‘no’ — won’t he?",
    ],
)
def test_words_equal_nltks(text):
    assert split_words(text) == nltk_words(text)


def test_words_equal_nltks_on_real_text():
    rows = rows_of(load_examples(real("xquad/xquad.en.json")))
    texts = {span.of(row["context"]) for row in rows for span in candidate_spans(row)} | {r["question"] for r in rows}
    assert len(texts) > 2000
    assert [text for text in texts if split_words(text) != nltk_words(text)] == []


@pytest.mark.parametrize("seed", range(30))
def test_sentences_and_words_cover_the_text_in_order(seed):
    text = " ".join(random.Random(seed).choices(PIECES, k=25))
    sentences = split_sentences(text)
    assert "".join("".join(span.of(text) for span in sentences).split()) == "".join(text.split())
    assert all(span.of(text) == span.of(text).strip() != "" for span in sentences)
    for word, span in zip(split_words(text), word_spans(text), strict=True):
        assert span.of(text).lower() in (word, '"')


def test_chinese_sentences():
    assert split_sentences("他来了。她走了。") == ((0, 4), (4, 8))


def test_word_vectors(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("3 2\nThe 1 2\nthe 3 4\nnan 5 6\n")
    assert {word: list(vector) for word, vector in load_word_vectors(str(path)).items()} == {
        "the": [1, 2],
        "nan": [5, 6],
    }
    path.write_text("the 1 2\nof 3\n")
    with pytest.raises(UsageError, match="line 2: expected a word and 2 numbers"):
        load_word_vectors(str(path))
