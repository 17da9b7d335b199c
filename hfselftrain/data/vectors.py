"""Word vectors from a text file in GloVe's format."""

import numpy as np

from ..errors import UsageError
from .files import File, read_text

WordVectors = dict[str, np.ndarray]


def load_word_vectors(path: str) -> WordVectors:
    """Lower-cased words, in the file's order (most frequent first), with their vectors."""
    vectors: WordVectors = {}
    file = File.at(path)
    size = 0
    for number, line in enumerate(read_text(file).split("\n"), 1):
        fields = line.rstrip().split(" ")
        is_count_header = number == 1 and len(fields) == 2 and all(map(str.isdigit, fields))
        if not line.strip() or is_count_header:
            continue
        size = size or max(1, len(fields) - 1)
        try:
            vector = np.array(fields[-size:], dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        if len(fields) <= size or len(vector) != size or not np.isfinite(vector).all():
            raise UsageError(f"{file}, line {number}: expected a word and {size} numbers, separated by spaces")
        vectors.setdefault(" ".join(fields[:-size]).lower(), vector)
    if not vectors:
        raise UsageError(f"{file} holds no word vectors")
    return vectors
