"""Model and data set cards, from the templates in model_cards/."""

import json
import os
import re
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..data.files import format_of
from ..data.hub import HUB_SOURCE
from ..data.sources import SUFFIXES
from ..runs.layout import Run, kept_arm
from ..shipped import shipped_folder
from .summary import format_score, kept_note, saved_round, verdict


def hub_id(source: Any) -> str | None:
    """The Hub id that a model's or a data set's source names. A card may be published, so it holds no path."""
    if not isinstance(source, str) or os.path.exists(source) or format_of(source) in SUFFIXES:
        return None
    parts = HUB_SOURCE.fullmatch(source)
    return parts and parts["name"]


def render_card(run: Run, part: str, repository: str = ".") -> str:
    """The card of a role, the `data` or the `index`, whose usage snippet loads from `repository`."""
    templates = Environment(
        loader=FileSystemLoader(shipped_folder("model_cards")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    metrics, recipe = run.read_metrics(), run.read_recipe()
    if part in ("retriever", "index"):
        named = recipe["retriever"]["model"]
        models = list(filter(None, map(hub_id, named if isinstance(named, list) else [named])))
        values = {"repository": json.dumps(repository), "metrics": metrics, "models": models}
        return templates.get_template(f"{part}.md").render(**values, format_score=format_score)
    role = "generator" if part == "data" else part
    settings = {role: {key: value for key, value in recipe[role].items() if key != "model"}}
    settings |= {key: recipe[key] for key in ("seed", "oracle", "loop")}
    text = yaml.safe_dump(settings, sort_keys=False)
    result = metrics[role]
    kept, best = kept_arm(metrics, role), saved_round(metrics, role)
    if best is None:
        dev = result["dev"][kept]
    else:
        dev = result["start_dev"] if best < 0 else metrics["rounds"][best]["dev"][role]
    return templates.get_template(f"{part}.md").render(
        repository=json.dumps(repository),
        task=metrics["task"],
        data=metrics["data"],
        origins=metrics["origins"],
        base_model=metrics["origins"][role],
        labels=recipe["loop"]["labels"],
        abstains=result.get("abstains", False),
        result=result,
        pairs=sum(entry["selected"] for entry in metrics["rounds"] if entry["round"] <= (best or 0) or part == "data"),
        dev=dev,
        kept=kept,
        kept_note=kept_note(metrics, role),
        verdict=verdict(metrics, role),
        settings=text,
        fence="`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))]),  # a prompt may hold a fence
        format_score=format_score,
    )
