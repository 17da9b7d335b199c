import random
from collections import Counter

import pytest

from hfselftrain import UsageError
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.data.splits import draw_over_passages, split_off_dev, without_held_out
from tests.support import facts, rows_of


def labelled(rng, documents):
    """Some passages stand in two documents."""
    passages = [(f"d{rng.randrange(documents)}", rng.randrange(documents * 20)) for _ in range(documents * 4)]
    return to_dataset(
        [
            make_example(f"Passage {number}.", f"Question {index} {turn}?", document=document)
            for index, (document, number) in enumerate(passages)
            for turn in range(rng.randint(1, 4))
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_dev_shares_no_passage_with_train_and_no_row_is_lost(seed):
    rng = random.Random(seed)
    dataset = labelled(rng, rng.randint(1, 30))
    train, dev = split_off_dev(dataset, None, seed)
    assert len(train) > len(dev) > 0
    assert sorted([*train["id"], *dev["id"]]) == sorted(dataset["id"])
    assert not set(train["context"]) & set(dev["context"])
    assert rows_of(split_off_dev(dataset, None, seed)[1]) == rows_of(dev)


def test_many_documents_are_split_by_document_and_few_by_passage():
    train, dev = split_off_dev(facts(40), None, 0)
    assert len(dev) == 16
    assert not set(train["document"]) & set(dev["document"])
    one_document = to_dataset([{**row, "document": "all"} for row in rows_of(facts(40))])
    assert len(split_off_dev(one_document, None, 0)[1]) == 16


def test_one_passage_cannot_be_split():
    with pytest.raises(UsageError, match=r"give data\.dev"):
        split_off_dev(facts(1), None, 0)


@pytest.mark.parametrize("seed", range(10))
def test_a_draw_covers_all_passages_before_it_repeats_one(seed):
    rng = random.Random(seed)
    dataset = labelled(rng, 6)
    limit = rng.randint(1, len(dataset))
    drawn = draw_over_passages(dataset, limit, seed)
    assert len(set(drawn["id"])) == limit
    assert len(Counter(drawn["passage_id"])) == min(limit, len(set(dataset["passage_id"])))


def test_held_out_text_is_dropped_however_it_is_cut_or_spaced():
    held_out = "Ada built the long boat. Bruno sold the old drum. See above."
    texts = [
        held_out.upper().replace(" ", "  "),
        f"A long opening sentence comes first here. {held_out} Then more follows, and at some length too.",
        "Ada built the long boat.",
        "Cleo painted the garden fence. See above.",
    ]
    pool = without_held_out(to_dataset(list(map(make_example, texts))), [to_dataset([make_example(held_out, "Who?")])])
    assert pool["context"][:] == texts[-1:]
