"""From the data sets that a user gave to the splits that a run uses."""

import logging
from itertools import chain

from datasets import Dataset

from ..data.grounding import refuse_paths_as_answers
from ..data.provenance import provenance
from ..data.schema import iter_rows, make_example, to_dataset
from ..data.splits import (
    Splits,
    column,
    count_generated,
    count_overlap,
    cut_long_passages,
    distinct_passages,
    draw_over_passages,
    select_where,
    split_off_dev,
    withhold_labels,
    without_held_out,
)
from ..errors import UsageError
from ..generators.base import Generator
from ..readers.base import Reader
from ..reporting.summary import DATA_CAVEATS
from ..retrieval.index import Index
from ..retrieval.retriever import Retriever
from ..seeds import derive_seed
from ..selection.scores import check_sides
from ..tasks import TASKS
from ..tasks.base import Task
from .arguments import SelfTrainingArguments

logger = logging.getLogger(__name__)


def prepare_splits(
    train: Dataset | None,
    dev: Dataset | None,
    test: Dataset | None,
    unlabeled: Dataset | None,
    task: Task,
    args: SelfTrainingArguments,
) -> tuple[Splits, Index | None, dict[str, int], list[Dataset]]:
    """The splits, the corpus of a task that searches, counts of sizes and of what was left out, and all labelled rows.

    With no labels at all, dev is empty.
    """
    counts: dict[str, int] = {}
    index = None
    given: tuple[Dataset | None, ...] = (train, dev, test)
    counts |= {f"synthetic_{name}": count_generated(part) for name, part in (("dev", dev), ("test", test)) if part}
    if task.searches:
        given = tuple(None if part is None else task.matched(part, unlabeled) for part in given)
    train, dev, test = (None if part is None else task.labelled(part, unlabeled) for part in given)
    whole = [part for part in (train, dev, test) if part is not None]
    read = [
        provenance(part) for part in (*(given if task.searches else (train, dev, test)), unlabeled) if part is not None
    ]
    counts |= {key: sum(getattr(part, key) for part in read) for key in ("skipped_files", "skipped_rows")}
    counts = {key: count for key, count in counts.items() if count}
    for key in counts.keys() & {"synthetic_dev", "synthetic_test"}:
        logger.warning(DATA_CAVEATS[key].format(counts[key]))
    if task.searches:
        for part in filter(None, given):
            refuse_paths_as_answers(part, unlabeled)
        counts["without_passage"] = sum(not row["text"] for part in given if part for row in column(part, "answers"))
        if counts["without_passage"]:
            logger.info("Left out %d labelled rows: no passage answers them.", counts["without_passage"])
        unlabeled = _corpus([train, dev, test], unlabeled, task)
        index = Index.of_answers(iter_rows(unlabeled))

    def note(key: str, before: Dataset, after: Dataset, message: str) -> Dataset:
        counts[key] = len(before) - len(after)
        if counts[key]:
            logger.info(message, counts[key], len(before))
        return after

    if train is not None:
        train = _questions(train, "data.train")
        usable = select_where(train, map(task.learns_from, iter_rows(train)))
        message = "Left out %d of %d training questions: no correct candidate."
        train = note("train_without_answer", train, usable, message)
        if not any(answers["text"] for answers in column(train, "answers")):
            raise UsageError("no question in data.train has an answer")
        if dev is None:
            train, dev = split_off_dev(train, args.dev_size, derive_seed(args.seed, "dev"))
    train = draw_over_passages(train or to_dataset([]), args.max_train, derive_seed(args.seed, "train"))
    labelled = len(train)
    if args.train_share is not None:
        kept, withheld = withhold_labels(train, args.train_share, derive_seed(args.seed, "share"))
        train = note("train_withheld", train, kept, "Withheld %d of %d training questions.")
        unlabeled = (withheld if len(withheld) else kept) if unlabeled is None else unlabeled
    dev = to_dataset([]) if dev is None else _scorable(dev, "data.dev", task)
    test = None if test is None else _scorable(test, "data.test", task)

    for name, part, seen in (("dev", dev, [train]), ("test", test, [train, dev])):
        if part and (count := count_overlap(part, seen, by_passage=not task.searches)):
            counts[f"{name}_in_train"] = count
            logger.warning(DATA_CAVEATS[f"{name}_in_train"].format(count))

    if unlabeled is None and args.loop.max_rounds:
        logger.warning("There is no data.unlabeled, so only the supervised round is run.")
    pool = to_dataset([]) if unlabeled is None else distinct_passages(unlabeled)
    apart = without_held_out(pool, [dev] if test is None else [dev, test]) if len(pool) and not task.searches else pool
    pool = note("unlabeled_held_out", pool, apart, "Dropped %d of %d unlabeled passages: they are in dev or test.")
    pool = pool if task.searches else cut_long_passages(pool, args.loop.passage_length)
    useful = select_where(pool, map(task.can_choose_in, iter_rows(pool)))
    pool = note("unlabeled_one_sentence", pool, useful, "Skipped %d of %d unlabeled passages: only one sentence.")
    pool = draw_over_passages(pool, args.max_unlabeled, derive_seed(args.seed, "unlabeled"))

    sizes = {"train": len(train), "dev": len(dev), "test": 0 if test is None else len(test), "unlabeled": len(pool)}
    logger.info("Questions: %(train)d train, %(dev)d dev, %(test)d test. Unlabeled passages: %(unlabeled)d.", sizes)
    return Splits(train, dev, test, pool, labelled), index, {**sizes, **counts}, whole


def check_types(**given: object) -> None:
    kinds = {"reader": Reader, "generator": Generator, "args": SelfTrainingArguments}
    for name, kind in (kinds | {"teacher": Reader, "retriever": Retriever}).items():
        if not isinstance(given[name], kind) and (name in kinds or given[name] is not None):
            raise UsageError(f"{name} is {given[name]!r:.80}; it must be a {kind.__name__}")


def check_roles(
    reader: Reader, generator: Generator, teacher: Reader | None, args: SelfTrainingArguments, has_labels: bool
) -> None:
    """Refuse, before any training, models that cannot do what the settings ask of them."""
    if reader.teaches_only:
        raise UsageError(f"'{reader.source}' writes its answers, so it can be the teacher but not the reader")
    for role in (reader, generator):
        if not role.is_trained and not role.trainable:
            raise UsageError(f"{role.name}.train is false, but '{role.source}' cannot do its task untrained")
    if not has_labels and not generator.is_trained:
        raise UsageError(
            f"there is no data.train, and '{generator.source}' cannot ask without it; take a pretrained one"
        )
    if not args.loop.max_rounds:
        return
    check_sides(reader, generator, args.oracle)
    if teacher is not None and args.loop.labels != "teacher":
        raise UsageError(f"a teacher is given, but loop.labels is {args.loop.labels}; remove one of the two")
    if args.loop.labels == "teacher" and (teacher is None or not teacher.is_trained):
        raise UsageError("loop.labels is teacher, so teacher.model must name a model that can already answer")
    if TASKS[reader.task].extracts and teacher is not None and not TASKS[teacher.task].extracts:
        raise UsageError(f"the teacher '{teacher.source}' ranks sentences, so it cannot label spans")
    if TASKS[reader.task].extracts and args.loop.labels == "source" and not generator.proposes_answers:
        raise UsageError(f"'{generator.source}' gives no answer spans; set loop.labels to reader or teacher")


def _corpus(labelled: list[Dataset | None], unlabeled: Dataset | None, task: Task) -> Dataset:
    """All labelled answers, and the documents."""
    rows = (row for part in labelled if part for row in iter_rows(part))
    answers = (make_example(row["context"], title=row["title"], document=row["document"]) for row in rows)
    documents = () if unlabeled is None else iter_rows(task.passages(distinct_passages(unlabeled)))
    return to_dataset(chain(answers, documents))


def _questions(dataset: Dataset, key: str) -> Dataset:
    asked = select_where(dataset, map(bool, column(dataset, "question")))
    if not len(asked):
        raise UsageError(f"{key} holds plain text and no questions; text goes in data.unlabeled")
    if len(asked) < len(dataset):
        logger.info("Left out %d passages of %s: they have no question.", len(dataset) - len(asked), key)
    return asked


def _scorable(dataset: Dataset, key: str, task: Task) -> Dataset:
    dataset = _questions(dataset, key)
    if not any(map(task.is_scored, iter_rows(dataset))):
        raise UsageError(
            f"no question in {key} can be scored: none has a correct candidate (and, if pooled, a wrong one)"
        )
    return dataset
