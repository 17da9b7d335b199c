"""Writing a run folder. Only the main process writes."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ..distributed import processes
from ..errors import UsageError
from ..reporting.cards import write_cards
from ..reporting.page import render_report
from ..roles.base import Role
from .arguments import SelfTrainingArguments

FORMAT = 1
ENTRIES = (
    "recipe.yaml",
    "metrics.json",
    "synthetic.jsonl",
    "reader",
    "generator",
    "predictions",
    "report.html",
    "rounds",
)


class RunFolder:
    def __init__(self, args: SelfTrainingArguments) -> None:
        args.check_output_dir()
        self.args = args
        self.path = Path(args.output_dir).expanduser()
        self.rounds = self.path / "rounds"
        self.writes = processes().is_main_process

    def create(self, recipe: Mapping[str, Any]) -> None:
        self.args.check_output_dir()
        processes().wait_for_everyone()  # all must see the folder as it was
        if self.writes:
            try:
                for entry in (self.path / name for name in ENTRIES):
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
                self.rounds.mkdir(parents=True)
                self._write("recipe.yaml", [yaml.safe_dump(dict(recipe), sort_keys=False, allow_unicode=True)])
            except OSError as error:
                raise UsageError(f"output_dir '{self.path}' cannot be written: {error.strerror}") from error
        processes().wait_for_everyone()

    def write_rows(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        self._write(name, (json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def write_metrics(self, metrics: Mapping[str, Any]) -> None:
        self._write("metrics.json", [json.dumps({"format": FORMAT, **metrics}, indent=2), "\n"])

    def write_role(self, role: Role) -> None:
        if self.writes:
            role.save_pretrained(self.path / role.name)

    def write_reports(self) -> None:
        if self.writes:
            write_cards(self.path)
            self._write("report.html", [render_report(self.path)])
        processes().wait_for_everyone()

    def _write(self, name: str, lines: Iterable[str]) -> None:
        if self.writes:
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{path.name}.partial")
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(lines)
            partial.replace(path)
