import pytest

from hfselftrain.generators.checks import stands_alone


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
