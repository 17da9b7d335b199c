import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from hfselftrain import UsageError, load_retriever
from hfselftrain.backends.embedder import Embedder
from hfselftrain.retrieval.cache import open_index
from hfselftrain.tasks import PASSAGE
from hfselftrain.text.bm25 import BM25, best_places
from tests.support import FP32, downloaded, facts

FAQ = [
    {"question": "Who built the boat?", "answer": "Ada did, in the spring."},
    {"question": "Who sold the drum?", "answer": "Bruno did, for very little."},
    {"question": "Who found the kite?", "answer": "Cleo did, up in a tree."},
]


def best(index, question, **options):
    return index.texts[index.fusion.scores(next(index.score([question], **options)).standard).argmax()]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.03)])
def test_vectors_are_those_of_sentence_transformers_and_the_weights_stay_exact(tiny, precision, tolerance):
    texts, embedder = facts(40, labelled=False)["context"][:], Embedder(tiny["encoder"], "tiny", precision)
    texts, before = [text[: 10 + 3 * at] for at, text in enumerate(texts)], embedder.fingerprint
    wanted = SentenceTransformer(tiny["encoder"]).encode(texts, normalize_embeddings=True)
    assert np.abs(embedder.embed_passages(texts) - wanted).max() < tolerance
    del embedder.fingerprint
    assert embedder.fingerprint == before


def test_e5_gets_its_prompts_and_a_saved_retriever_keeps_them(tmp_path):
    names = [downloaded("intfloat/e5-small-v2"), downloaded("sentence-transformers/all-MiniLM-L6-v2")]
    load_retriever(names, config={"bm25_weight": 0.5}).save_pretrained(tmp_path)
    assert SentenceTransformer(str(tmp_path)).prompts == {"query": "query: ", "document": "passage: "}
    again = load_retriever(tmp_path)
    assert (again.names, again.fusion.weights) == (names, (0.25, 0.25, 0.5))
    pets = [{"text": "Dogs and cats travel free of charge."}, {"text": "Take the stairs to the upper deck."}]
    assert "Dogs" in best(load_retriever().index(pets), "Is my puppy allowed?")


def test_a_passage_is_found_by_the_stems_of_its_headings(tiny):
    rows = [{"title": "Refunds", "text": "Write to us."}, {"title": "Tickets", "text": "Ask at the gate."}]
    index = load_retriever(tiny["encoder"], config={"bm25_weight": 1}).index(rows)
    assert (best(index, "refunded?"), best(index, "ticket")) == ("Write to us.", "Ask at the gate.")


def test_an_faq_is_found_by_its_questions_but_not_by_one_that_is_held_out(tiny):
    retriever = load_retriever(tiny["encoder"], config={"bm25_weight": 1})
    index = retriever.index(FAQ)
    assert [best(index, row["question"]) for row in FAQ] == [row["answer"] for row in FAQ]
    assert not next(index.score(["Who sold the drum?"], held_out=["who sold the DRUM"])).raw[-1].any()
    assert len(retriever.index(FAQ, held_out=["Who sold the drum?"]).questions) == 2
    assert retriever.evaluate(FAQ)["mrr"] == pytest.approx((1 + 1 / 2 + 1 / 3) / 3)  # a tie of all three


def test_only_changed_text_is_embedded_again(tmp_path, tiny, monkeypatch):
    retriever, embedded, embed = load_retriever(tiny["encoder"], config=FP32), [], Embedder.embed_passages
    monkeypatch.setattr(Embedder, "embed_passages", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    for name, text in (("a", "Ada built the boat."), ("b", "Bruno sold the drum."), ("a", "Cleo found the kite.")):
        (tmp_path / f"{name}.txt").write_text(text)
        open_index(tmp_path, PASSAGE, retriever)
    open_index(tmp_path, PASSAGE, retriever, columns={"question": "Frage"})
    index = open_index(tmp_path, PASSAGE, retriever, columns={"question": "Frage"})
    assert embedded == ["Ada built the boat.", "Bruno sold the drum.", "Cleo found the kite."]
    assert isinstance(index.vectors[0], np.memmap)
    assert np.allclose(index.vectors[0], embed(retriever.embedders[0], index.texts), atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_the_best_places_are_those_of_a_stable_sort_and_no_text_passes_the_ceiling(seed):
    scores = np.random.default_rng(seed).integers(0, 4, 12)
    assert all(
        best_places(scores, size).tolist() == np.argsort(-scores, kind="stable")[:size].tolist()
        for size in range(1, 15)
    )
    rows = facts(10, seed)
    words = BM25(rows["context"][:], stemmed=True)
    assert all(0 < words.scores(question).max() < words.ceiling(question) for question in rows["question"])


@pytest.mark.parametrize(
    ("model", "config", "message"),
    [("bm25", {"bm25_weigth": 1}, "bm25_weight"), (3, None, "model is 3"), ("no/such/folder", None, "no/such/folder")],
)
def test_a_mistake_is_named(model, config, message):
    with pytest.raises(UsageError, match=message):
        load_retriever(model, config=config)
