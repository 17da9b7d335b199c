"""One function a command. Input is read before a model is loaded, so that a mistake shows at once."""

import json
import logging
import os
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from datasets import Dataset

import hfselftrain

from ..data import retrieval_sets
from ..data.grounding import ground
from ..data.library import open_library
from ..data.loading import load_examples
from ..data.schema import iter_rows
from ..data.splits import cut_long_passages, distinct_passages, select_where
from ..errors import UsageError
from ..recipe.loading import load_recipe
from ..reporting.hub import HubConfig, push_run
from ..reporting.summary import result_table, sample_pairs
from .output import is_main_process, print_rows, print_text

logger = logging.getLogger(__name__)


def train(arguments: Namespace) -> None:
    recipe = load_recipe(arguments.recipe, arguments.overrides)
    recipe.train()
    if is_main_process():
        run = Path(recipe.output_dir).expanduser()
        text = recipe.data.unlabeled or recipe.data.train or []
        files = [_short(file) for file in ([text] if isinstance(text, str) else text)]
        next_command = shlex.join([*_program(), "ask", str(run), *files, "--limit", "5"])
        blocks = [
            result_table(run),
            sample_pairs(run),
            f"The run is in {run}; report.html there tells more. Try next:\n  {next_command}",
        ]
        print_text("\n\n".join(filter(None, blocks)))


def ask(arguments: Namespace) -> None:
    if (arguments.format == "beir") != bool(arguments.output):
        raise UsageError("--format beir and --output FOLDER go together")
    if arguments.output:
        retrieval_sets.check_empty(Path(arguments.output).expanduser())
    passages = asked = distinct_passages(_examples(arguments.files, arguments))
    if arguments.exclude_trained:
        trained = retrieval_sets.read_trained(arguments.model)
        asked = select_where(passages, (not retrieval_sets.was_trained_on(row, trained) for row in iter_rows(passages)))
        logger.info("Left out %d of %d passages: the run trained on them.", len(passages) - len(asked), len(passages))
        if not len(asked):
            raise UsageError("the run trained on all of these passages; give other text, or drop --exclude-trained")
    reader = hfselftrain.load_reader(arguments.model, arguments.task) if arguments.check else None
    if reader is not None:
        reader.use_documents(iter_rows(passages))
    pairs = hfselftrain.load_generator(arguments.model, arguments.task).ask_all(
        asked,
        arguments.limit,
        arguments.seed,
        standalone=bool(arguments.output) if arguments.standalone is None else arguments.standalone,
        check=None if reader is None else reader.agrees,
    )
    if not arguments.output:
        print_rows(pairs)
    elif (found := list(pairs)) and is_main_process():
        count = retrieval_sets.write_beir(Path(arguments.output).expanduser(), iter_rows(passages), found)
        logger.info("Wrote %d queries over %d passages to %s.", count, len(passages), arguments.output)
    elif not found:
        raise UsageError("no question was left for a test set, so nothing was written")


def answer(arguments: Namespace) -> None:
    if arguments.question is None:
        if arguments.limit or arguments.shortlist:
            raise UsageError("--limit and --shortlist go with --question")
        reader, examples = _reader_and_examples(arguments.files, arguments)
        print_rows(iter_rows(reader.answer_all(examples)))
        return
    if not arguments.question.strip():
        raise UsageError("the question is empty")
    library = open_library([*arguments.files, *(arguments.documents or ())], **_reading(arguments))
    options = {key: value for key in ("limit", "shortlist") if (value := getattr(arguments, key))}
    print_rows(hfselftrain.load_reader(arguments.model, arguments.task).search(arguments.question, library, **options))


def evaluate(arguments: Namespace) -> None:
    if arguments.predictions is not None:
        options = {"role": arguments.role, "task": arguments.task, "questions": arguments.questions}
        examples = _examples([arguments.file], arguments, "test")
        metrics = hfselftrain.evaluate_predictions(examples, arguments.predictions, **options)
    elif arguments.role == "generator":
        examples = _examples([arguments.file], arguments, "test")
        metrics = hfselftrain.load_generator(arguments.model, arguments.task).evaluate(examples)
    else:
        reader, examples = _reader_and_examples([arguments.file], arguments, "test")
        metrics = reader.evaluate(examples, arguments.questions)
    print_rows([metrics])


def convert(arguments: Namespace) -> None:
    print_rows(iter_rows(_examples(arguments.files, arguments)))


def push(arguments: Namespace) -> None:
    hub = HubConfig(arguments.name, private=not arguments.public, data=arguments.data)
    if is_main_process():
        print_text("\n".join(push_run(Path(arguments.run).expanduser(), hub)))


def sweep(arguments: Namespace) -> None:
    from ..experiments.sweep import load_sweep

    grid = load_sweep(arguments.grid, arguments.overrides)
    if not arguments.collect:
        grid.run(arguments.shard, arguments.only)
    if is_main_process():
        from ..experiments.report import write_report

        print_text(write_report(grid))
        logger.info("The tables and figures are in %s.", grid.path)


def rate(arguments: Namespace) -> None:
    from ..experiments.rating import make_sheet, score_sheets

    if arguments.step == "score":
        sheets = list(map(os.path.expanduser, arguments.sheets))
        print_text(json.dumps(score_sheets(sheets, os.path.expanduser(arguments.key)), indent=2, ensure_ascii=False))
    elif len(systems := dict(arguments.systems)) < len(arguments.systems):
        raise UsageError("two systems have the same name")
    elif is_main_process():
        sheet, key = Path(arguments.sheet).expanduser(), Path(arguments.key).expanduser()
        count = make_sheet(systems, sheet, key, arguments.limit, arguments.seed)
        logger.info("Wrote %d questions to %s. Give each rater a copy, and keep %s from them.", count, sheet, key)


def _reading(arguments: Namespace) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in ("columns", "include", "exclude")}


def _examples(files: list[str], arguments: Namespace, split: str = "train") -> Dataset:
    return load_examples(files, split, documents=arguments.documents, **_reading(arguments))


def _reader_and_examples(files: list[str], arguments: Namespace, split: str = "train") -> tuple[Any, Dataset]:
    examples = load_examples(files, split, **_reading(arguments))
    documents = load_examples(arguments.documents, **_reading(arguments)) if arguments.documents else None
    reader = hfselftrain.load_reader(arguments.model, arguments.task)
    if reader.task != "passage":
        return reader, ground(examples, documents)
    if documents is not None:
        reader.use_documents(iter_rows(cut_long_passages(distinct_passages(documents))))
    return reader, examples


def _program() -> list[str]:
    """This program, as the user can call it again."""
    script = Path(sys.executable).with_name("hfselftrain")
    if shutil.which("hfselftrain") == str(script):
        return ["hfselftrain"]
    return [_short(str(script))] if script.exists() else [_short(sys.executable), "-m", "hfselftrain"]


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
