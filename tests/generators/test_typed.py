import pytest

from hfselftrain.generators.typed import type_question, usual_forms


@pytest.mark.parametrize(
    ("words", "source", "typed"),
    [
        ("who founded nasa 's lab ?", "Ada founded NASA's lab.", "Who founded NASA's lab?"),
        ("what is in the hague ?", "The court is in The Hague.", "What is in The Hague?"),
        ("where is the court ?", "The court is in Paris.", "Where is the court?"),
        ("what cost $ 1,200 ( 5 % ) ?", "It cost $1,200 (5%).", "What cost $1,200 (5%)?"),
        ("who sang `` let it be '' ?", 'They sang "Let It Be" twice.', 'Who sang "Let It Be"?'),
        ("why does n't ( it work", "It works.", "Why doesn't it work?"),
        ("who can not swim ?", "Ada cannot swim.", "Who cannot swim?"),
        ("what is ada ’ s job ?", "Ada’s job is hard.", "What is Ada’s job?"),
        ("iphone sales rose when ?", "The iPhone sales rose.", "iPhone sales rose when?"),
        ("when do boats leave france ?", "Boats leave at six.", "When do boats leave France?"),
        ("? ?", "Ada won.", ""),
    ],
)
def test_questions_come_out_as_a_person_would_type_them(words, source, typed):
    assert type_question(words.split(), source, usual_forms(["Some boats sail to France."])) == typed
