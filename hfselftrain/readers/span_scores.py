"""From the start and end logits of a passage's windows to answers in characters."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..text.offsets import splits_word
from ..text.sentences import Span

NO_SPAN = -1e4
Offsets = Sequence[tuple[int, int] | None]


def token_spans(offsets: Offsets, context: str) -> list[Span | None]:
    """Each token's characters without white space; None for a blank token, or one outside the passage."""
    spans: list[Span | None] = []
    for pair in offsets:
        text = Span(*pair).of(context) if pair else ""
        stripped = pair and text.strip() and Span(pair[1] - len(text.lstrip()), pair[0] + len(text.rstrip()))
        spans.append(stripped or None)
    return spans


def answer_tokens(windows: Sequence[Sequence[Span | None]], answer: Span) -> dict[int, tuple[int, int]]:
    """The answer's first and last token in each window that holds it whole, or else holds the most of it."""
    held: dict[int, tuple[int, int, int]] = {}
    for number, tokens in enumerate(windows):
        if inside := [(place, token) for place, token in enumerate(tokens) if token and token.overlaps(answer)]:
            (first, head), (last, tail) = inside[0], inside[-1]
            held[number] = first, last, min(tail.end, answer.end) - max(head.start, answer.start)
    most = max((length for _, _, length in held.values()), default=0)
    return {number: (first, last) for number, (first, last, length) in held.items() if length == most}


@dataclass
class ScoredWindow:
    tokens: list[Span | None]
    logits: Tensor  # (tokens, 2): start and end; on the host
    null_position: int


class SpanScores:
    """The scores of all spans of whole words, over all windows of one passage."""

    def __init__(self, windows: Sequence[ScoredWindow], context: str, max_tokens: int) -> None:
        self.windows = windows
        longest = max(len(window.tokens) for window in windows)
        tokens = [[*window.tokens, *[None] * (longest - len(window.tokens))] for window in windows]
        logits = torch.nn.utils.rnn.pad_sequence([window.logits for window in windows], batch_first=True)
        width = min(max_tokens, longest)
        edges = torch.tensor([[token or (-1, -1) for token in row] for row in tokens])
        is_edge = [
            [[edge >= 0 and not splits_word(context, edge) for edge in token] for token in row]
            for row in edges.tolist()
        ]
        logits = logits.masked_fill(~torch.tensor(is_edge), NO_SPAN)

        def by_length(values: Tensor, fill: float) -> Tensor:  # (windows, tokens) -> (windows, first token, length)
            return functional.pad(values, (0, width - 1), value=fill).unfold(1, width, 1)

        self.scores = (logits[..., :1] + by_length(logits[..., 1], NO_SPAN)).clamp(min=NO_SPAN)
        self.starts, self.ends = edges[..., :1].expand_as(self.scores), by_length(edges[..., 1], -1)
        # The window that holds the answer is the one that least wants to abstain.
        self.null = torch.stack([window.logits[window.null_position].sum() for window in windows]).min()

    def best(self, count: int, within: Span | None = None) -> list[tuple[Span, float]]:
        """The best distinct spans, with their scores."""
        allowed = (self.starts >= 0) & (self.ends > self.starts)
        if within is not None:
            allowed &= (self.starts >= within.start) & (self.ends <= within.end)
        scores = self.scores[allowed]
        top = scores.topk(min(len(scores), 4 * count))  # a span may stand in several windows
        starts, ends = self.starts[allowed][top.indices].tolist(), self.ends[allowed][top.indices].tolist()
        found: dict[Span, float] = {}
        for span, score in zip(map(Span, starts, ends), top.values.tolist(), strict=True):
            found.setdefault(span, score)
        return list(found.items())[:count]

    def of_answer(self, answer: Span) -> Tensor | None:
        """The score of a given answer, whatever its length. None if no token covers it."""
        places = answer_tokens([window.tokens for window in self.windows], answer).items()
        scores = [self.windows[at].logits[first, 0] + self.windows[at].logits[last, 1] for at, (first, last) in places]
        return torch.stack(scores).max() if scores else None

    def log_total(self, with_null: bool) -> Tensor:
        total = self.scores.flatten().logsumexp(0)
        return torch.logaddexp(total, self.null) if with_null else total

    def of_candidates(self, candidates: Sequence[Span]) -> list[float]:
        """The score of the best span that starts in each."""
        starts, scores = self.starts[..., 0].flatten(), self.scores.amax(-1).flatten()
        edges = torch.tensor(candidates)  # (candidates, 2)
        return torch.where((edges[:, :1] <= starts) & (starts < edges[:, 1:]), scores, NO_SPAN).amax(-1).tolist()
