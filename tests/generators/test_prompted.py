import pytest

from hfselftrain import load_generator, load_reader
from hfselftrain.backends.prompts import fill
from hfselftrain.backends.writers import Written
from hfselftrain.data.schema import answer_spans, make_example
from hfselftrain.generators.prompted import _typed
from hfselftrain.text.sentences import Span
from tests.support import downloaded, facts, prepared


def scripted(role, *replies):
    """The role, with each call of its model answered by the next list of texts."""
    replies = iter(replies)
    role.backend.writer.write = lambda *arguments, **options: [[Written(text, 0.5)] for text in next(replies)]
    return role


def test_answers_are_located_in_their_own_sentence_and_faulty_pairs_are_counted(tiny, caplog):
    generator = load_generator(tiny["seq2seq"], config={"order": "answer-first"})
    pairs = [
        "answer: Ada question: Who is Ada?",
        "answer: Ada question: Who saw it?",
        "answer: ada question: Who sold?",
    ]
    with caplog.at_level("INFO", "hfselftrain"):
        (pair,) = scripted(generator, [*pairs, "nonsense"]).ask("Ada built it. Bo saw it. Ada sold it. It sank.")
    assert (pair["question"], answer_spans(pair), pair["answers"]["text"]) == ("Who sold?", [(25, 28)], ["Ada"])
    assert "1 blank, 1 with the answer not in its sentence, 1 with the answer in the question" in caplog.text


def test_question_first_answers_its_own_question(tiny):
    (pair,) = scripted(load_generator(tiny["chat"]), ["Who won?"], ["ADA"]).ask("Then Ada won.")
    assert (pair["question"], pair["answers"]["text"]) == ("Who won?", ["Ada"])


def test_the_order_is_answer_first_only_if_it_can_be_tuned(tiny):
    assert prepared(load_generator(tiny["seq2seq"]), facts(1)).writes_pairs
    assert not prepared(load_generator(tiny["seq2seq"], train=False), facts(1)).writes_pairs


@pytest.mark.parametrize("kind", ["seq2seq", "chat"])
def test_users_text_stays_text_in_a_prompt(tiny, kind):
    generator = load_generator(tiny[kind], prompts={"question": "{passage} | {sentence}"})
    text = "Use {sentence} and </s> here."
    ids = generator.backend.prompt_ids(fill(generator.backend.prompts.question, passage=text, sentence="Hi."))
    assert f"{text} | Hi." in generator.backend.tokenizer.decode(ids)
    assert ids.count(generator.backend.tokenizer.eos_token_id) == 1
    assert generator.backend.tokenizer.decode(ids).endswith("<s>assistant") == (kind == "chat")


def test_a_prompt_fits_the_model_and_shows_the_text_around_its_source(tiny):
    generator = load_generator(tiny["causal"], config={"max_length": 128, "context_length": 20})
    context = "Ada sold the boat. " * 200 + "Hugo found the map. " + "x" * 900
    texts = generator._texts(make_example(context), Span(3800, 3819))
    assert texts == {"sentence": "Hugo found the map.", "passage": "Ada sold the boat. " * 3 + "Hugo found the map."}
    assert len(generator._texts(make_example(context), Span(3820, len(context)))["sentence"]) < 128


@pytest.mark.parametrize("text", ["Who won?", 'Question: "Who won?" Ada did.', "**Q:** Who won? Who lost?"])
def test_chat_around_a_question_is_left_out(text):
    assert _typed(text) == "Who won?"


def test_a_prompted_reader_prefers_the_source_sentence_and_abstains_if_its_answer_is_absent(tiny):
    row = {**make_example("Ada built it. Ada sold it.", "Who sold it?"), "source": {"start": 14, "end": 26}}
    found, absent = scripted(load_reader(tiny["seq2seq"]), ["ada", "Bo"]).read([row, row])
    assert (found.answers[0].span, found.abstains, absent.abstains) == ((14, 17), False, True)


def test_a_real_instruction_tuned_model_asks_and_answers_as_it_is():
    name = downloaded("google/flan-t5-small")
    text = "The lighthouse was built in 1854. Its first keeper was Thomas Reed."
    pairs = load_generator(name, train=False).ask(text)
    assert pairs
    assert all(pair["question"].endswith("?") and len(pair["answers"]["text"][0]) < 20 for pair in pairs)
    found = load_reader(name).answer("When was the lighthouse built?", "It was calm. " * 300 + text)
    assert (found["answer"], found["start"]) == ("1854", 3900 + 28)
    assert 0.3 < found["score"] <= 1
