"""Each command's call, and how its result is printed."""

import io
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import commands
from ..data.schema import iter_rows
from ..data.sources import as_list, source_name
from ..errors import UsageError
from ..launch import is_main_process
from ..recipe.loading import load_recipe
from ..reporting.summary import result_table, sample_pairs
from ..runs.layout import Run


def run_command(command: str, overrides: dict[str, Any], **flags: Any) -> None:
    """`flags` holds only those that were given, so the defaults are the functions' own."""
    if command == "train":
        _train(flags.get("recipe"), overrides)
    elif command == "convert":
        print_rows(iter_rows(commands.convert(**flags)))
    elif command == "evaluate":
        print_rows([commands.evaluate(**flags)])
    elif command == "push":
        print_text("\n".join(commands.push(**flags)))
    elif command == "sweep":
        print_text(commands.sweep(overrides=overrides, **flags))
    elif command != "rate":
        rows = getattr(commands, command)(**flags)
        print_rows(() if "output" in flags else rows)
    elif flags.pop("step") == "score":
        print_text(json.dumps(commands.rate_score(**flags), indent=2, ensure_ascii=False))
    elif len(dict(flags["systems"])) < len(flags["systems"]):
        raise UsageError("two systems have the same name")
    else:
        commands.rate_make(dict(flags.pop("systems")), **flags)


def _train(name: str | None, overrides: dict[str, Any]) -> None:
    recipe = load_recipe(name, overrides)
    recipe.train()
    if is_main_process():
        run, files = Run(recipe.output_dir), as_list(recipe.data.unlabeled or recipe.data.train or [])
        next_command = shlex.join(
            [*_program(), "ask", str(run.path), *map(_short, map(source_name, files)), "--limit", "5"]
        )
        if run.index.is_dir():
            searching = shlex.join([*_program(), "answer", str(run.path), "--question", "YOUR QUESTION"])
            next_command = f"{searching}\n  {next_command}"
        advice = f"The run is in {run.path}; {run.report.name} there tells more. Try next:\n  {next_command}"
        print_text("\n\n".join(filter(None, [result_table(run), sample_pairs(run), advice])))


def _program() -> list[str]:
    """This program, as the user can call it again."""
    script = Path(sys.executable).with_name("hfselftrain")
    if shutil.which("hfselftrain") == str(script):
        return ["hfselftrain"]
    return [_short(str(script))] if script.exists() else [_short(sys.executable), "-m", "hfselftrain"]


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def print_text(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8")  # what we write must be what we read, whatever the locale
    if is_main_process():
        try:
            print(text, flush=True)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
            if isinstance(error, BrokenPipeError):
                raise
            raise UsageError(f"the output cannot be written: {error.strerror}") from error


def print_rows(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        print_text(json.dumps(row, ensure_ascii=False))
