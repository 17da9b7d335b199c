"""The first release's path of `Span`, which users' subclasses import."""

from ..text.sentences import Span

__all__ = ["Span"]
