"""The paper's preprocessing: lower-cased word tokens equal to NLTK's, built from `tokenizers` parts."""

import re
import sys
from array import array
from collections.abc import Sequence
from functools import cache, lru_cache

from bm25s.stopwords import STOPWORDS_EN_PLUS
from tokenizers import PreTokenizedString, Regex, Tokenizer, models, normalizers, pre_tokenizers

from .sentences import Span, split_sentences

PAD, UNKNOWN, START, END = SPECIAL_WORDS = ("<pad>", "<unk>", "<s>", "</s>")
STOP_WORDS = frozenset(STOPWORDS_EN_PLUS)
UNSPACED = re.compile(r"[\u2e80-\u9fff\uff00-\uffef]")  # Chinese and Japanese

_OPENING_QUOTE = r"""\A"|(?<=[ (\[{<«“‘„`])(?:"|'')|(?<=\A")(?:"|'')"""
_PUNCTUATION = (
    r"""(?<=[^.])\.(?=[\])}>"'»”’ ]*+\s*\z)""",  # only the last period, so the input must be one sentence
    r"\.{2,}|--|``?|''",
    r"[«“‘„»”’;@#$%&?!*\[\](){}<>\x{2012}-\x{2015}]",
    r"(?:(?<![:,])|(?<=[:,]{2}))[:,](?!\d)",  # NLTK leaves the second of a pair on the next word
    r"(?<!\w)'(?!(?:re|ve|ll|m|t|s|d|n)\b)(?=\w)",
)
# Applied in turn to each white-space token.
_WORD_ENDINGS = (r"(?<=[^'])'\z", r"(?<=[^'])'[smd]\z", r"(?<=[^'])(?:'ll|'re|'ve|n't)\z")
FUSED_WORDS = (("can", "not"), ("d", "'ye"), ("gim", "me"), ("gon", "na"), ("got", "ta"), ("lem", "me"), ("more", "'n"))
_FUSED = (
    *(rf"\b{head}(?={tail}\b)|(?<=\b{head}){tail}\b" for head, tail in FUSED_WORDS),
    r"\bwan(?=na\z)|(?<=\bwan)na\z",
)


def word_tokenizer(vocabulary: Sequence[str] = SPECIAL_WORDS) -> Tokenizer:
    """A tokenizer that gives each word its index in `vocabulary`."""
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(vocabulary)}, UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Lowercase(), normalizers.Replace(Regex(_OPENING_QUOTE), "``"), normalizers.Replace('"', " ''")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex("|".join(_PUNCTUATION)), "isolated"),
            pre_tokenizers.WhitespaceSplit(),
            *(pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in (*_WORD_ENDINGS, "|".join(_FUSED))),
        ]
    )
    return tokenizer


@cache
def _plain_tokenizer() -> Tokenizer:
    return word_tokenizer()


@lru_cache(maxsize=2**18)  # a run reads its sentences for each vocabulary and each stage; this holds all of SQuAD
def _split_sentence(sentence: str) -> tuple[tuple[str, ...], array]:
    """Its words, and their starts and ends in turn."""
    tokenizer, parts = _plain_tokenizer(), PreTokenizedString(sentence)
    parts.normalize(tokenizer.normalizer.normalize)
    tokenizer.pre_tokenizer.pre_tokenize(parts)
    splits = parts.get_splits()
    return tuple(sys.intern(word) for word, _, _ in splits), array("I", [at for _, span, _ in splits for at in span])


@lru_cache(maxsize=64)  # a passage's questions come one after another
def split_words(text: str) -> tuple[str, ...]:
    """The lower-cased words of a text, sentence by sentence, as `nltk.word_tokenize` goes."""
    return tuple(word for span in split_sentences(text) for word in _split_sentence(span.of(text))[0])


@lru_cache(maxsize=64)
def word_spans(text: str) -> tuple[Span, ...]:
    """Where each of `split_words(text)` lies in the text."""
    edges = [span.start + edge for span in split_sentences(text) for edge in _split_sentence(span.of(text))[1]]
    return tuple(map(Span, edges[::2], edges[1::2]))
