"""One function a command. Input is read before a model is loaded, so that a mistake shows at once."""

import os
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from datasets import Dataset

import hfselftrain

from ..data.loading import load_examples
from ..data.schema import iter_rows
from ..errors import UsageError
from ..recipe.loading import load_recipe
from ..reporting.hub import HubConfig, push_run
from ..reporting.summary import result_table, sample_pairs
from .output import is_main_process, print_rows, print_text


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
    examples = _examples(arguments.files, arguments)
    print_rows(
        hfselftrain.load_generator(arguments.model, arguments.task).ask_all(examples, arguments.limit, arguments.seed)
    )


def answer(arguments: Namespace) -> None:
    if arguments.limit and arguments.question is None:
        raise UsageError("--limit goes with --question")
    examples = _examples(arguments.files, arguments)
    reader = hfselftrain.load_reader(arguments.model, arguments.task)
    if arguments.question is None:
        print_rows(iter_rows(reader.answer_all(examples)))
    else:
        print_rows(reader.search(arguments.question, examples, arguments.limit or 1))


def evaluate(arguments: Namespace) -> None:
    examples = _examples([arguments.file], arguments, "test")
    if arguments.predictions is not None:
        options = {"role": arguments.role, "task": arguments.task, "questions": arguments.questions}
        metrics = hfselftrain.evaluate_predictions(examples, arguments.predictions, **options)
    elif arguments.role == "generator":
        metrics = hfselftrain.load_generator(arguments.model, arguments.task).evaluate(examples)
    else:
        metrics = hfselftrain.load_reader(arguments.model, arguments.task).evaluate(examples, arguments.questions)
    print_rows([metrics])


def convert(arguments: Namespace) -> None:
    print_rows(iter_rows(_examples(arguments.files, arguments)))


def push(arguments: Namespace) -> None:
    hub = HubConfig(arguments.name, private=not arguments.public, data=arguments.data)
    if is_main_process():
        print_text("\n".join(push_run(Path(arguments.run).expanduser(), hub)))


def _examples(files: list[str], arguments: Namespace, split: str = "train") -> Dataset:
    return load_examples(files, split, columns=arguments.columns, documents=arguments.documents)


def _program() -> list[str]:
    """This program, as the user can call it again."""
    script = Path(sys.executable).with_name("hfselftrain")
    if shutil.which("hfselftrain") == str(script):
        return ["hfselftrain"]
    return [_short(str(script))] if script.exists() else [_short(sys.executable), "-m", "hfselftrain"]


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
