import random

import pytest

from hfselftrain.data.schema import candidate_spans, make_example
from hfselftrain.text.offsets import gives_away, locate, occurrences, surroundings
from hfselftrain.text.sentences import Span


@pytest.mark.parametrize(
    ("answer", "context", "found"),
    [
        ("Paris", "Parisians love Paris.", (15, 20)),
        ("new york", "Acme™ opened in\nNew  York.", (16, 25)),
        ("AcmeTM", "Acme™ opened.", (0, 5)),
        ("$ 1, 200", "It cost $1,200 then.", (8, 14)),
        ("5 %", "Up 15% or 5%.", (10, 12)),
        ("ada.", "Ada won.", (0, 3)),
        ("北京", "他在北京工作。", (2, 4)),
        ("art", "The party started.", None),
        ("?", "Why?", None),
        ("", "Ada won.", None),
    ],
)
def test_an_answer_is_found_as_whole_words(answer, context, found):
    assert locate(answer, context, Span(0, len(context))) == found


def test_only_the_source_sentence_is_searched():
    context = "Ada built it. Bo saw it. Ada sold it."
    assert locate("Ada", context, Span(25, 37)) == (25, 28)
    assert locate("Ada", context, Span(14, 24)) is None


@pytest.mark.parametrize("seed", range(20))
def test_any_run_of_words_is_found_again_after_a_tokenizer_has_had_it(seed):
    rng = random.Random(seed)
    words = rng.sample(["Straße", "O'Neil", "3.5", "ﬁne", "e-mail", "Zoë", "NASA", "x2", "Ünal"], 7)
    context = "".join(word + rng.choice([" ", "  ", "\r\n", "\u00a0"]) for word in words)
    first = rng.randrange(6)
    start, end = context.index(words[first]), context.index(words[first + 1]) + len(words[first + 1])
    assert locate(" ".join(words[first : first + 2]).lower(), context, Span(0, len(context))) == (start, end)


def test_a_question_gives_its_answer_away_only_by_whole_words():
    assert gives_away("Who is Ada Byron?", "ada byron")
    assert not gives_away("When did the party start?", "art")


def test_surroundings_grow_by_sentences_and_look_back_first():
    passage = make_example("One is. Two is. Six is. Ten is. End is.")

    def around(limit):
        window = surroundings(
            candidate_spans(passage), candidate_spans(passage)[2], lambda span: span.end - span.start <= limit
        )
        return window.of(passage["context"])

    assert [around(1), around(15), around(23)] == ["Six is.", "Two is. Six is.", "Two is. Six is. Ten is."]
    assert around(99) == passage["context"]


@pytest.mark.parametrize(("answer", "name"), [("Zoë", "Zoe\u0308"), ("Zoe\u0308", "Zoë"), ("zoe", "Zoë")])
def test_accents_may_be_stored_either_way(answer, name):
    context = f"Then {name} won."
    assert locate(answer, context, Span(0, len(context))).of(context) == name


@pytest.mark.parametrize(
    ("answer", "context"),
    [
        ("no", "Read the notice."),
        ("7302614823", "Call 7302614821."),
        ("5", "It is 1.5 or -5 or 5,000."),
        ("15", "It is 1.5."),
        ("-5", "It is 5."),
        ("C", "Use C++ or C#."),
        ("$5", "It costs €5."),
        ("кот", "Это котлета."),
        ("क", "किताब"),
        ("👩", "A 👩\u200d🔬 came."),
    ],
)
def test_an_answer_is_not_found_inside_a_word_number_or_grapheme(answer, context):
    assert occurrences(answer, context, Span(0, len(context))) == []


@pytest.mark.parametrize("seed", range(20))
def test_the_occurrences_of_a_term_are_exactly_the_places_where_it_stands_alone(seed):
    rng = random.Random(seed)
    terms = ["no", "notice", "5", "1.5", "-5", "55", "C", "C++", "кот", "котлета", "किताब", "क", "👩", "👩\u200d🔬"]
    words = rng.choices(terms, k=40)
    context = " and ".join(words)
    starts = [sum(len(word) + 5 for word in words[:place]) for place in range(40)]
    for term in terms:
        wanted = [Span(start, start + len(term)) for word, start in zip(words, starts, strict=True) if word == term]
        assert occurrences(term, context, Span(0, len(context))) == wanted
