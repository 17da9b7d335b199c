"""Label the candidates and compute what the oracle asks for, in one sharded pass."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from datasets import Dataset, List, Value

from ..data.schema import FEATURES, Example, answer_spans, to_dataset, with_answers
from ..data.splits import column
from ..distributed import NUMBER, sharded_map
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Answer, Reader, Reading
from ..roles.base import Role
from ..tasks import TASKS
from ..text.sentences import Span
from .config import OracleConfig
from .lookahead import LookAhead

VECTOR = {"vector": List(Value("float32"))}


@dataclass
class ScoredPool:
    rows: list[Example]  # the candidates, with the labels that they would be trained on
    answerable: np.ndarray  # (candidates,) whether the label is among the reader's top `keep_top`
    probabilities: np.ndarray  # (candidates, top answers)
    sides: dict[str, dict[str, np.ndarray]]  # the heuristics' inputs, by side and name


def check_sides(reader: Reader, generator: Generator, oracle: OracleConfig) -> None:
    """Refuse, before any training, a side that its model cannot serve."""
    for side, role in {"qa": reader, "qg": generator}.items():
        if side in oracle.sides and type(role).row_losses is Role.row_losses:
            raise UsageError(
                f"oracle.side is {oracle.side}, but this {role.name} has no loss; use the other side alone"
            )
        # An architecture has no model until it has seen the data, and is not trained either.
        if side in oracle.sides and oracle.looks_ahead and role.model is None and role.is_trained:
            raise UsageError(
                f"oracle.heuristics look a gradient step ahead, but this {role.name} has no weights; "
                "use the other side alone, or loss, minimax or ecio"
            )


def score_pool(
    candidates: Sequence[Example],
    reader: Reader,
    generator: Generator,
    oracle: OracleConfig,
    by_reader: bool,
    probe: Sequence[Example] = (),
) -> ScoredPool:
    """With `by_reader` the reader's best answer replaces each candidate's own. The look-ahead needs a `probe`."""
    width, needs = oracle.top_answers, oracle.needs
    reads = bool(by_reader or oracle.keep_top or needs & {"probabilities", "answer_losses", "answer_changes"})
    if not (reads or oracle.sides):
        return ScoredPool(list(candidates), np.ones(len(candidates), dtype=bool), np.empty(0), {})
    roles: dict[str, Role] = {"qa": reader, "qg": generator}
    scorers = {side: _SideScorer(roles[side], oracle, probe) for side in oracle.sides}

    def score_chunk(rows: list[Example]) -> list[dict[str, Any]]:
        readings = reader.read(rows, top_k=max(width, oracle.keep_top or 0)) if reads else [Reading([], [])] * len(rows)
        if by_reader:
            rows = _labelled_by(reader, rows, readings)
        tops = [reading.answers[:width] for reading in readings]
        columns: dict[str, list[Any]] = {
            "answers": [row["answers"] for row in rows],
            "answerable": [
                not oracle.keep_top or _among(row, reading.answers[: oracle.keep_top])
                for row, reading in zip(rows, readings, strict=True)
            ],
            "probabilities": [[answer.probability for answer in top] for top in tops],
        }
        for side, scorer in scorers.items():
            columns |= {f"{side}_{name}": values for name, values in scorer.score(rows, tops).items()}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    kinds = {name: NUMBER if name.startswith("label") else List(NUMBER) for name in sorted(oracle.side_needs)}
    features = {"answers": FEATURES["answers"], "answerable": Value("bool"), "probabilities": List(NUMBER)}
    features |= {f"{side}_{name}": kind for side in oracle.sides for name, kind in kinds.items()}
    scored = sharded_map(to_dataset(candidates), score_chunk, features, description="Scoring")

    def array(name: str, fill: float = np.nan) -> np.ndarray:
        values = column(scored, name)
        return np.array(
            [value + [fill] * (width - len(value)) if isinstance(value, list) else value for value in values]
        )

    probabilities = array("probabilities", fill=0.0)
    return ScoredPool(
        [{**row, "answers": answers} for row, answers in zip(candidates, column(scored, "answers"), strict=True)],
        array("answerable"),
        probabilities / np.maximum(probabilities.sum(axis=1, keepdims=True), sys.float_info.min),
        {side: {name: array(f"{side}_{name}") for name in kinds} for side in oracle.sides},
    )


def question_vectors(reader: Reader, questions: Sequence[str]) -> np.ndarray:
    """(questions, size)"""

    def encode_chunk(rows: list[Example]) -> list[dict[str, Any]]:
        return [{"vector": vector} for vector in reader.question_vectors([row["question"] for row in rows])]

    dataset = Dataset.from_dict({"question": list(questions)})
    encoded = sharded_map(dataset, encode_chunk, VECTOR, description="Encoding questions")
    return encoded.with_format("numpy")["vector"][:]


class _SideScorer:
    """One model's losses and look-ahead changes, for each row's own label and the reader's top answers."""

    def __init__(self, role: Role, oracle: OracleConfig, probe: Sequence[Example]) -> None:
        self.role, self.needs, self.lookahead = role, oracle.side_needs, None
        if oracle.looks_ahead:
            answered = [row for row in probe if row["answers"]["text"]][: oracle.probe_size]
            if not answered:
                raise UsageError("the look-ahead probes on dev, and no question there has an answer")
            self.lookahead = LookAhead(role, answered, exact=oracle.lookahead == "exact")

    def score(self, rows: Sequence[Example], tops: Sequence[Sequence[Answer]]) -> dict[str, list[Any]]:
        if self.needs == {"answer_losses"} and isinstance(self.role, Reader):  # reading has already given -log p
            return {
                "answer_losses": [[-np.log(max(item.probability, sys.float_info.min)) for item in top] for top in tops]
            }
        own = any(name.startswith("label") for name in self.needs)
        others = any(name.startswith("answer") for name in self.needs)
        labels = [
            [answer_spans(row)] * own + [[answer.span] for answer in top] * others
            for row, top in zip(rows, tops, strict=True)
        ]
        if self.lookahead is None:
            with self.role.inference():
                measured = {"losses": self.role.label_losses(rows, labels)}
        else:
            measured = dict(zip(("losses", "changes"), self.lookahead.measure(rows, labels), strict=True))
        scores = {}
        for name in self.needs:
            whose, kind = name.split("_")
            scores[name] = [(row[0] if whose == "label" else row[int(own) :]).tolist() for row in measured[kind]]
        return scores


def _labelled_by(reader: Reader, rows: list[Example], readings: Sequence[Reading]) -> list[Example]:
    if TASKS[
        reader.task
    ].extracts:  # sought in the question's own sentence: over the whole passage a weak reader is lost
        readings = reader.read(rows, within=[Span(**row["source"]) for row in rows])
    return [
        with_answers(row, [reading.answers[0].span]) if reading.answers else row
        for row, reading in zip(rows, readings, strict=True)
    ]


def _among(row: Example, answers: Sequence[Answer]) -> bool:
    return any(label.overlaps(answer.span) for label in answer_spans(row) for answer in answers)
