"""Each command as a function. A flag is the keyword of its name, and has its default here.

Input is read before torch is imported, so that a mistake shows at once. `hfselftrain train` is `train_recipe`.
"""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset

import hfselftrain

from .data.document_labels import has_document_labels, with_passages
from .data.formats.beir import check_empty, write_beir
from .data.grounding import are_spans, ground
from .data.loading import load_examples, load_labels
from .data.question_lists import read_questions
from .data.schema import Example, iter_rows
from .data.sources import Source, as_list
from .data.splits import cut_long_passages, distinct_passages, select_where
from .errors import UsageError, check_choice
from .launch import is_main_process
from .options import Seed, checked_arguments
from .reporting.hub import HubConfig, push_run
from .runs.layout import Run
from .runs.trained import was_trained_on

logger = logging.getLogger(__name__)


@checked_arguments
def ask(
    model: str,
    files: Source,
    *,
    limit: int | None = None,
    seed: Seed = 0,
    format: str = "jsonl",
    output: str | None = None,
    standalone: bool | None = None,
    exclude_trained: bool = False,
    check: bool = False,
    task: str | None = None,
    **reading: Any,
) -> Iterable[Example]:
    """Write question-answer pairs about text.

    Args:
        model: As for `load_generator`.
        files: The text to ask about.
        limit: Stop at this many pairs, spread over the documents.
        seed: For a generator that samples.
        format: `jsonl`, or `beir` to write a test set for retrieval.
        output: With `beir`, a new folder to write to.
        standalone: Drop questions that mean nothing without their passage. By default, only for `beir`.
        exclude_trained: Ask nothing about passages that the run trained on.
        check: Keep only pairs that the run's reader answers alike.
        task: What an answer is. By default, as the model has it.
        reading: `columns`, `documents`, `include`, `exclude`, `skip_bad_rows` and `label`, as for `load_examples`.

    Returns:
        The pairs. Unless they go to `output`, they are made as they are read.

    Example:
        >>> pairs = commands.ask("direct-in", "docs/", limit=3, format="beir", output="testset")
    """
    check_choice("--format", format, ("jsonl", "beir"))
    if (format == "beir") != bool(output):
        raise UsageError("--format beir and --output FOLDER go together")
    if output:
        check_empty(Path(output).expanduser())
    passages = asked = distinct_passages(convert(files, **reading))
    if exclude_trained:
        trained = Run(model).read_trained()
        asked = select_where(passages, (not was_trained_on(row, trained) for row in iter_rows(passages)))
        logger.info("Left out %d of %d passages: the run trained on them.", len(passages) - len(asked), len(passages))
        if not len(asked):
            raise UsageError("the run trained on all of these passages; give other text, or drop --exclude-trained")
    agrees = None
    if check:
        from .retrieval.index import Index
        from .tasks import TASKS

        reader = hfselftrain.load_reader(model, task)
        index = Index.of_answers(iter_rows(passages)) if TASKS[reader.task].searches else None
        agrees = partial(reader.agrees, documents=index)
    standalone = bool(output) if standalone is None else standalone
    pairs = hfselftrain.load_generator(model, task).ask_all(asked, limit, seed, standalone=standalone, check=agrees)
    if not output:
        return pairs
    if not (found := list(pairs)):
        raise UsageError("no question was left for a test set, so nothing was written")
    if is_main_process():
        count = write_beir(Path(output).expanduser(), iter_rows(passages), found)
        logger.info("Wrote %d queries over %d passages to %s.", count, len(passages), output)
    return found


@checked_arguments
def answer(
    model: str,
    files: Source | None = None,
    *,
    question: str | None = None,
    question_file: str | None = None,
    limit: int | None = None,
    shortlist: int | None = None,
    task: str | None = None,
    documents: Source | None = None,
    **reading: Any,
) -> Iterable[dict[str, Any]]:
    """Answer the files' questions, or search all their text for the answers to others.

    Args:
        model: As for `load_reader`.
        files: Labelled questions or, for a search, the text. A search of a run's own index needs none.
        question: Search for the answer to this.
        question_file: Search for each question of this list, in its order.
        limit: In a search, how many answers to give to a question. By default one.
        shortlist: In a search, how many passages to read.
        task: What an answer is. By default, as the model has it.
        documents: More text, as for `Reader.answer_all`.
        reading: `columns`, `include`, `exclude`, `skip_bad_rows` and `label`, as for `load_examples`.

    Returns:
        The rows of `Reader.answer_all`, or of `Pipeline.search`. A model that has no index gives `Reader.search`'s.

    Example:
        >>> commands.answer("word-count", "docs/", question="Who left?", exclude=["*.txt"])[0]["document"]
        'yard.md'
    """
    sources = [source for given in (files, documents) if given is not None for source in as_list(given)]
    if question is None and question_file is None:
        if limit or shortlist:
            raise UsageError("--limit and --shortlist go with --question or --question-file")
        if files is None:
            raise UsageError("give --question, --question-file, or a FILE of labelled questions")
        examples, text = load_examples(files, **reading), _loaded(documents, reading)
        return iter_rows(hfselftrain.load_reader(model, task).answer_all(examples, documents=text))
    if question is not None and question_file is not None:
        raise UsageError("give one of --question and --question-file")
    if question is not None and not question.strip():
        raise UsageError("the question is empty")
    listed = question_file and read_questions(
        question_file, reading.get("columns"), reading.get("skip_bad_rows", False)
    )
    from .pipeline.requests import search

    rows = search(model, sources or None, listed or [question or ""], limit or 1, shortlist, task, _of_text(reading))
    return rows if listed else list(rows)


@checked_arguments
def evaluate(
    file: Source,
    *,
    model: str | None = None,
    predictions: Any = None,
    role: str | None = None,
    questions: str = "auto",
    task: str | None = None,
    documents: Source | None = None,
    **reading: Any,
) -> dict[str, float]:
    """Score a model, or its predictions, on labelled questions.

    Args:
        file: The labelled questions.
        model: As for `load_reader` or `load_generator`.
        predictions: In place of `model`, as for `evaluate_predictions`.
        role: `reader`, `generator` or `retriever`. By default the one that made the predictions, or the reader; for
            `passage`, the whole search of a model that has a retriever.
        questions: Which questions count: `auto`, `answerable`, `mixed` or `all`.
        task: What an answer is. By default, as the model or the predictions have it.
        documents: More text, as for `Reader.answer_all`.
        reading: `columns`, `include`, `exclude`, `skip_bad_rows` and `label`, as for `load_examples`.

    Returns:
        The metrics by name.

    Example:
        >>> scores = commands.evaluate("questions.csv", model="runs/handbook", role="generator")
    """
    check_choice("--role", role or "reader", ("reader", "generator", "retriever"))
    if (model is None) == (predictions is None):
        raise UsageError("give one of --model and --predictions")
    if model is not None and role != "generator":
        examples = load_labels(load_examples(file, "test", **reading))
        documents = None if documents is None else as_list(documents)
        from .pipeline.requests import score_retriever, score_search

        if role == "retriever":
            return score_retriever(model, examples, documents, _of_text(reading))
        if role is None and (scores := score_search(model, examples, documents, task, _of_text(reading))):
            return scores
        text = _loaded(documents, reading)
        return hfselftrain.load_reader(model, task).evaluation(examples, questions=questions, documents=text).metrics
    examples = convert(load_examples(file, "test", **reading), documents=documents, **reading)
    if model is not None:
        return hfselftrain.load_generator(model, task).evaluate(examples)
    return hfselftrain.evaluate_predictions(examples, predictions, role=role, task=task, questions=questions)


def convert(files: Source, *, documents: Source | None = None, **reading: Any) -> Dataset:
    """Read any input as a run would.

    Args:
        files: As for `load_examples`.
        documents: The text in which to find answers that have no context, unless the sheet is an FAQ.
        reading: `columns`, `include`, `exclude`, `skip_bad_rows` and `label`, as for `load_examples`.

    Returns:
        The examples.

    Example:
        >>> len(commands.convert("faq.csv", documents="docs/"))
        8
    """
    if documents is None:
        return load_examples(files, **reading)
    text = _loaded(documents, reading)
    examples = load_examples(
        files, **{key: value for key, value in reading.items() if key not in ("include", "exclude")}
    )
    if text is not None and has_document_labels(examples):
        return with_passages(examples, cut_long_passages(distinct_passages(text)))
    if are_spans(examples, text):
        return ground(examples, text)
    logger.info("Most answers are not short parts of the documents, so this is read as an FAQ.")
    return examples


@checked_arguments
def push(run: str, name: str, *, data: bool = False, public: bool = False, index: bool = False) -> list[str]:
    """Publish a finished run as NAME-reader, NAME-generator and, if it has one, NAME-retriever.

    Args:
        run: Its folder.
        name: NAMESPACE/NAME.
        data: Publish the generated pairs too, as NAME-data.
        public: New repositories are private without this.
        index: Publish its index too, which holds all its text, as NAME-index.

    Returns:
        The addresses of the repositories.

    Example:
        >>> commands.push("runs/handbook", "me/handbook", data=True)  # doctest: +SKIP
    """
    hub = HubConfig(name, private=not public, data=data)
    return push_run(Run(run), hub, index) if is_main_process() else []


@checked_arguments
def sweep(
    grid: str,
    overrides: Mapping[str, Any] | None = None,
    *,
    shard: tuple[int, int] = (1, 1),
    only: Sequence[str] = (),
    collect: bool = False,
) -> str:
    """Run a recipe for many settings and seeds, and compare them.

    Args:
        grid: A YAML file, or the name of a shipped sweep.
        overrides: `seeds`, `output_dir` and `recipe` replace the sweep's own; other keys hold for all its runs.
        shard: `(i, n)` trains every n-th run, from the i-th.
        only: Train only these arms.
        collect: Train nothing; report the runs that have finished.

    Returns:
        The tables, as Markdown. They are also written beside the runs, with their figures.

    Example:
        >>> "not run" in commands.sweep("wikiqa/tables", {"seeds": [0, 1]}, collect=True)
        True
    """
    from .experiments.report import write_report
    from .experiments.sweep import load_sweep

    loaded = load_sweep(grid, overrides or {})
    if not collect:
        loaded.run(shard, only)
    tables = write_report(loaded) if is_main_process() else ""
    logger.info("The tables and figures are in %s.", loaded.path)
    return tables


@checked_arguments
def rate_make(systems: Mapping[str, str], *, sheet: str, key: str, limit: int | None = None, seed: Seed = 0) -> None:
    """Write a shuffled sheet on which people rate generated questions, and its key.

    Args:
        systems: Each system's output of `ask` on the same text, by its name.
        sheet: The .csv file to write.
        key: The file that says which system asked each question.
        limit: At most this many questions of each system.
        seed: Of the draw and the order.

    Example:
        >>> commands.rate_make({"ours": "runs/handbook/synthetic.jsonl"}, sheet="blank.csv", key="blank.json")
    """
    from .experiments.rating import make_sheet

    if is_main_process():
        count = make_sheet(systems, Path(sheet).expanduser(), Path(key).expanduser(), limit, seed)
        logger.info("Wrote %d questions to %s. Give each rater a copy, and keep %s from them.", count, sheet, key)


@checked_arguments
def rate_score(sheets: Sequence[str], *, key: str) -> dict[str, Any]:
    """Analyse filled rating sheets.

    Args:
        sheets: One for each rater: CSV or Excel.
        key: The one that `rate_make` wrote.

    Returns:
        For each criterion, the systems' means, the raters' agreement and paired t-tests; and the empty cells' count.

    Example:
        >>> list(commands.rate_score(["rater-0.csv", "rater-1.csv"], key="key.json"))
        ['unrated', 'fluency', 'correctness']
    """
    from .experiments.rating import score_sheets

    return score_sheets(list(map(os.path.expanduser, sheets)), os.path.expanduser(key))


def _loaded(documents: Source | None, reading: Mapping[str, Any]) -> Dataset | None:
    return None if documents is None else load_examples(documents, **_of_text(reading))


def _of_text(reading: Mapping[str, Any]) -> dict[str, Any]:
    """The options for reading the documents. What is said of a sheet's label is not said of them."""
    return {key: value for key, value in reading.items() if key != "label"}
