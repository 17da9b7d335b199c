"""Model cards, from the templates in model_cards/."""

from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..shipped import shipped_folder
from .summary import ROLES, format_score, read_metrics, verdict


def write_cards(run: Path) -> None:
    """Write README.md into the run's reader and generator folders."""
    templates = Environment(
        loader=FileSystemLoader(shipped_folder("model_cards")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    metrics = read_metrics(run)
    recipe = yaml.safe_load((run / "recipe.yaml").read_text(encoding="utf-8"))
    for role in ROLES:
        # A card may be published, so it holds no path: neither the data's nor the starting model's.
        settings = {role: {key: value for key, value in recipe[role].items() if key != "model"}}
        settings |= {key: recipe[key] for key in ("seed", "oracle", "loop")}
        result = metrics[role]
        best = result["best_round"]
        card = templates.get_template(f"{role}.md").render(
            role=role,
            task=metrics["task"],
            data=metrics["data"],
            result=result,
            pairs=sum(entry["selected"] for entry in metrics["rounds"] if entry["round"] <= best),
            dev=result["start_dev"] if best < 0 else metrics["rounds"][best]["dev"][role],
            verdict=verdict(metrics, role),
            settings=yaml.safe_dump(settings, sort_keys=False),
            format_score=format_score,
        )
        (run / role / "README.md").write_text(card, encoding="utf-8")
