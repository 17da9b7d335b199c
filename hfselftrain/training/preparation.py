"""From the data sets that a user gave to the splits that a run uses."""

import logging

from datasets import Dataset

from ..data.schema import iter_rows, to_dataset
from ..data.splits import (
    Splits,
    column,
    distinct_passages,
    draw_over_passages,
    select_where,
    split_off_dev,
    without_held_out,
)
from ..errors import UsageError
from ..metrics.answers import is_ranked
from ..readers.base import Reader
from ..seeds import derive_seed
from .arguments import SelfTrainingArguments

logger = logging.getLogger(__name__)


def prepare_splits(
    train: Dataset,
    dev: Dataset | None,
    test: Dataset | None,
    unlabeled: Dataset | None,
    reader: Reader,
    args: SelfTrainingArguments,
) -> tuple[Splits, dict[str, int]]:
    """The splits, and counts of their sizes and of all that was left out."""
    counts: dict[str, int] = {}

    def note(key: str, before: Dataset, after: Dataset, message: str) -> Dataset:
        counts[key] = len(before) - len(after)
        if counts[key]:
            logger.info(message, counts[key], len(before))
        return after

    train = _questions(train, "data.train")
    usable = select_where(train, map(reader.learns_from, iter_rows(train)))
    train = note("train_without_answer", train, usable, "Left out %d of %d training questions: no correct candidate.")
    if not len(train):
        raise UsageError("no question in data.train has an answer")
    if dev is None:
        train, dev = split_off_dev(train, args.dev_size, derive_seed(args.seed, "dev"))
    dev = _scorable(dev, "data.dev")
    test = None if test is None else _scorable(test, "data.test")
    train = draw_over_passages(train, args.max_train, derive_seed(args.seed, "train"))

    if unlabeled is None and args.loop.max_rounds:
        logger.warning("There is no data.unlabeled, so only the supervised round is run.")
    pool = to_dataset([]) if unlabeled is None else distinct_passages(unlabeled)
    apart = without_held_out(pool, [dev] if test is None else [dev, test]) if len(pool) else pool
    pool = note("unlabeled_held_out", pool, apart, "Dropped %d of %d unlabeled passages: they are in dev or test.")
    useful = select_where(pool, map(reader.can_choose_in, iter_rows(pool)))
    pool = note("unlabeled_one_sentence", pool, useful, "Skipped %d of %d unlabeled passages: only one sentence.")
    pool = draw_over_passages(pool, args.max_unlabeled, derive_seed(args.seed, "unlabeled"))

    sizes = {"train": len(train), "dev": len(dev), "test": 0 if test is None else len(test), "unlabeled": len(pool)}
    logger.info("Questions: %(train)d train, %(dev)d dev, %(test)d test. Unlabeled passages: %(unlabeled)d.", sizes)
    return Splits(train, dev, test, pool), {**sizes, **counts}


def _questions(dataset: Dataset, key: str) -> Dataset:
    asked = select_where(dataset, map(bool, column(dataset, "question")))
    if not len(asked):
        raise UsageError(f"{key} holds plain text and no questions; text goes in data.unlabeled")
    if len(asked) < len(dataset):
        logger.info("Left out %d passages of %s: they have no question.", len(dataset) - len(asked), key)
    return asked


def _scorable(dataset: Dataset, key: str) -> Dataset:
    dataset = _questions(dataset, key)
    if not any(map(is_ranked, iter_rows(dataset))):
        raise UsageError(
            f"no question in {key} can be scored: none has a correct candidate (and, if pooled, a wrong one)"
        )
    return dataset
