"""Prompt templates."""

import re
from typing import Any

from ..options import Rule

PLACEHOLDER = re.compile(r"\{(\w+)\}")
ANSWER_PROMPT = "Answer the question with a phrase from the text.\n\nText: {passage}\n\nQuestion: {question}"


def template(required: str, *optional: str) -> Rule:
    """For `Annotated`: a prompt with these placeholders."""

    def holds(prompt: Any) -> bool:
        return isinstance(prompt, str) and set(PLACEHOLDER.findall(prompt)) - set(optional) == {required}

    others = " and ".join(f"{{{other}}}" for other in optional) or "no other"
    return Rule(f"text that holds {{{required}}}; it may also hold {others}", holds)


def fill(prompt: str, **texts: str) -> str:
    """In one pass, so that braces in a user's text stay text."""
    return PLACEHOLDER.sub(lambda match: texts[match[1]], prompt)
