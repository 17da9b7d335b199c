"""Standard output. Of several processes, only the main one writes."""

import io
import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from ..launch import is_main_process


def print_text(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8")  # what we write must be what we read, whatever the locale
    if is_main_process():
        print(text, flush=True)


def print_rows(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        print_text(json.dumps(row, ensure_ascii=False))
