"""A name, folder or Hub id to a generator."""

import os
from collections.abc import Mapping
from typing import Any

from ..errors import UsageError
from ..roles.storage import locate_role, model_type
from .base import Generator
from .seq2seq_qg import Seq2SeqQGGenerator

ARCHITECTURES = {"seq2seq-qg": Seq2SeqQGGenerator}


def load_generator(
    model: str | os.PathLike[str], *, config: Mapping[str, Any] | None = None, decoding: Mapping[str, Any] | None = None
) -> Generator:
    """A generator from a run folder, a model folder, a Hub id or the name of an architecture.

    `config` sets fields of the model's configuration, and `decoding` those of `generate()`.

        >>> load_generator("runs/handbook", decoding={"num_beams": 8})
    """
    name = os.fspath(model)
    if name in ARCHITECTURES:
        generator = ARCHITECTURES[name](config)
    else:
        location, saved = locate_role(name, "generator", ARCHITECTURES)
        kind = model_type(location)
        if kind not in ARCHITECTURES:
            raise UsageError(
                f"'{name}' is a model of type {kind}; a generator must be of type {', '.join(ARCHITECTURES)}"
            )
        generator = ARCHITECTURES[kind].from_pretrained(location, config)
        generator.set_decoding(saved.get("decoding", {}))
    generator.set_decoding(decoding or {})
    return generator
