"""Label the candidates and compute what the oracle asks for, in one sharded pass."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from datasets import Dataset, List, Value

from ..data.schema import FEATURES, Example, answer_spans, to_dataset, with_answers
from ..data.sentences import Span
from ..data.splits import column
from ..distributed import NUMBER, sharded_map
from ..errors import UsageError
from ..generators.base import Generator
from ..oracle.config import OracleConfig
from ..oracle.heuristics import SideScores
from ..readers.base import Answer, Reader
from ..roles.base import Role

VECTOR = {"vector": List(Value("float32"))}


@dataclass
class ScoredPool:
    rows: list[Example]  # the candidates, with the labels that they would be trained on
    answerable: np.ndarray  # (candidates,) whether the label is among the reader's top `keep_top`
    sides: dict[str, SideScores]


def check_sides(reader: Reader, generator: Generator, oracle: OracleConfig) -> None:
    """Refuse, before any training, a side that its model cannot serve."""
    for side, role in {"qa": reader, "qg": generator}.items():
        if side in oracle.sides and not role.has_loss:
            raise UsageError(
                f"oracle.side is {oracle.side}, but this {role.name} has no loss; use the other side alone"
            )


def score_pool(
    candidates: Sequence[Example], reader: Reader, generator: Generator, oracle: OracleConfig, by_reader: bool
) -> ScoredPool:
    """With `by_reader` the reader's best answer replaces each candidate's own."""
    if not (oracle.needs or oracle.keep_top or by_reader):
        return ScoredPool(list(candidates), np.ones(len(candidates), dtype=bool), {})
    roles: dict[str, Role] = {"qa": reader, "qg": generator}
    width, by_span = oracle.top_answers, reader.task == "span"

    def score_chunk(rows: list[Example]) -> list[dict[str, Any]]:
        readings = reader.read(rows, top_k=max(width, oracle.keep_top or 0))
        if by_reader:
            # A span is sought in the question's own sentence: over the whole passage a weak reader is lost.
            labelling = reader.read(rows, within=[Span(**row["source"]) for row in rows]) if by_span else readings
            rows = [
                with_answers(row, [reading.answers[0].span]) if reading.answers else row
                for row, reading in zip(rows, labelling, strict=True)
            ]
        tops = [reading.answers[:width] for reading in readings]
        columns: dict[str, list[Any]] = {
            "answers": [row["answers"] for row in rows],
            "answerable": [
                not oracle.keep_top or _among(row, reading.answers[: oracle.keep_top])
                for row, reading in zip(rows, readings, strict=True)
            ],
            "probabilities": [[answer.probability for answer in top] for top in tops],
        }
        for side in oracle.sides:
            if "label_losses" in oracle.needs:
                columns[f"{side}_label_losses"] = _losses(roles[side], rows)
            if "answer_losses" in oracle.needs:
                columns[f"{side}_answer_losses"] = _answer_losses(roles[side], rows, tops)
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    features = {"answers": FEATURES["answers"], "answerable": Value("bool"), "probabilities": List(NUMBER)}
    kinds = {"label_losses": NUMBER, "answer_losses": List(NUMBER)}
    features |= {f"{side}_{need}": kinds[need] for side in oracle.sides for need in sorted(oracle.needs)}
    scored = sharded_map(to_dataset(candidates), score_chunk, features, description="Scoring")

    def array(name: str, fill: float = np.nan) -> np.ndarray:
        values = column(scored, name)
        return np.array(
            [value + [fill] * (width - len(value)) if isinstance(value, list) else value for value in values]
        )

    probabilities = array("probabilities", fill=0.0)
    probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), sys.float_info.min)
    return ScoredPool(
        [{**row, "answers": answers} for row, answers in zip(candidates, column(scored, "answers"), strict=True)],
        array("answerable"),
        {
            side: SideScores(probabilities, **{need: array(f"{side}_{need}") for need in oracle.needs})
            for side in oracle.sides
        },
    )


def question_vectors(reader: Reader, questions: Sequence[str]) -> np.ndarray:
    """(questions, size)"""

    def encode_chunk(rows: list[Example]) -> list[dict[str, Any]]:
        return [{"vector": vector} for vector in reader.question_vectors([row["question"] for row in rows])]

    dataset = Dataset.from_dict({"question": list(questions)})
    encoded = sharded_map(dataset, encode_chunk, VECTOR, description="Encoding questions")
    return encoded.with_format("numpy")["vector"][:]


def _among(row: Example, answers: Sequence[Answer]) -> bool:
    return any(label.overlaps(answer.span) for label in answer_spans(row) for answer in answers)


def _losses(role: Role, rows: Sequence[Example]) -> list[float]:
    with role.inference():
        return role.row_losses(rows).tolist()


def _answer_losses(role: Role, rows: Sequence[Example], tops: Sequence[Sequence[Answer]]) -> list[list[float]]:
    """l(q, a) for each row's top answers."""
    if isinstance(role, Reader):  # its loss is -log p, which reading has already given
        return [[-np.log(max(answer.probability, sys.float_info.min)) for answer in top] for top in tops]
    relabelled = [with_answers(row, [answer.span]) for row, top in zip(rows, tops, strict=True) for answer in top]
    losses = iter(_losses(role, relabelled))
    return [[next(losses) for _ in top] for top in tops]
