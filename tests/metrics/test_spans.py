import pytest

from hfselftrain import evaluate_predictions, load_examples
from hfselftrain.metrics.spans import F1, AnswerVsNoAnswer, ExactMatch, unicode_f1
from tests.support import real


@pytest.mark.parametrize(
    ("prediction", "references", "expected"),
    [
        ("The  Eiffel Tower!", ["an eiffel tower"], (100, 100, 100)),
        ("red red boat", ["boat", "red boat house"], (0, 200 / 3, 100)),
        ("well-known", ["well known"], (0, 0, 100)),
        ("theatre", ["atre"], (0, 0, 100)),
        ("", [], (100, 100, 100)),
        ("", ["Ada"], (0, 0, 0)),
        ("Ada", [], (0, 0, 0)),
        ("the", ["a", "Ada"], (0, 0, 100)),
    ],
)
def test_squad_2_definitions(prediction, references, expected):
    metrics = (ExactMatch(), F1(), AnswerVsNoAnswer())
    scores = [metric.compute(predictions=[prediction], references=[references])[metric.key] for metric in metrics]
    assert scores == pytest.approx(expected)


def test_always_abstaining_on_squad_2():
    examples = load_examples(real("squad/dev-v2.0.json.gz"))
    nothing = dict.fromkeys(examples["id"], "")
    expected = {"exact_match": 50.07, "f1": 50.07, "avna": 50.07, "answerable_f1": 0, "count": 11873}
    expected["unicode_f1"] = 50.07
    assert evaluate_predictions(examples, nothing) == pytest.approx(expected, abs=0.005)
    assert evaluate_predictions(examples, nothing, questions="answerable")["count"] == 5928


def test_unicode_f1_counts_chinese_characters_and_ignores_curly_quotes():
    assert unicode_f1("北京市", ["北京"]) == pytest.approx(0.8)
    assert unicode_f1("“Blue Moon”", ["Blue Moon"]) == 1
