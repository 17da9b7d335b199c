"""The word list of a model that is trained from scratch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from transformers import PreTrainedTokenizerFast

from ..data.schema import candidate_spans, iter_rows
from ..data.splits import Corpus
from ..text.words import END, PAD, SPECIAL_WORDS, START, UNKNOWN, split_words, word_tokenizer


class Vocabulary:
    """Words and their ids. It is saved as a tokenizer that plain `AutoTokenizer` loads."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.index = {word: id for id, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def build(cls, corpus: Corpus, size: int, first: Iterable[str] = ()) -> "Vocabulary":
        """`first`, then the corpus's words by frequency; words that have vectors fill what room is left.

        With vectors, a word seen once that has none is left out: nothing could be learned about it.
        """
        counts = Counter(word for text in corpus_texts(corpus) for word in split_words(text))
        vectors = corpus.word_vectors or {}
        frequent = (word for word, count in counts.most_common() if count > 1 or word in vectors or not vectors)
        return cls(list(islice(dict.fromkeys(chain(SPECIAL_WORDS, first, frequent, vectors)), size)))

    def ids(self, words: Iterable[str], unseen: dict[str, int]) -> list[int]:
        """Unknown words get ids past the end. `unseen` records them, so that one row's texts agree."""
        index, size = self.index, len(self.words)
        ids = [index[word] if word in index else unseen.setdefault(word, size + len(unseen)) for word in words]
        return ids or [index[UNKNOWN]]

    def save_pretrained(self, folder: str | Path) -> None:
        PreTrainedTokenizerFast(
            tokenizer_object=word_tokenizer(self.words),
            pad_token=PAD,
            unk_token=UNKNOWN,
            bos_token=START,
            eos_token=END,
            split_special_tokens=True,  # "<s>" in a user's text is text
            model_input_names=["input_ids", "attention_mask"],
        ).save_pretrained(folder)

    @classmethod
    def from_pretrained(cls, location: str) -> "Vocabulary":
        index = PreTrainedTokenizerFast.from_pretrained(location).get_vocab()
        return cls(sorted(index, key=index.__getitem__))


def corpus_texts(corpus: Corpus) -> Iterator[str]:
    """Every training question, and the candidates of every passage once."""
    seen = set()
    for row in chain(iter_rows(corpus.train), iter_rows(corpus.unlabeled)):
        if row["question"]:
            yield row["question"]
        if row["passage_id"] not in seen:
            seen.add(row["passage_id"])
            yield from (span.of(row["context"]) for span in candidate_spans(row))
