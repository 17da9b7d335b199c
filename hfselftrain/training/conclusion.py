"""What becomes of a role when the rounds have ended."""

from functools import partial
from typing import Any

from ..data.splits import first_passages
from .arms import Arms
from .search import Search


def conclude(arms: Arms, search: Search | None, metrics: dict[str, Any], is_resumed: bool) -> None:
    """Choose what to save, test every arm, and leave the model with the kept weights. `metrics` gets the results."""
    role, folder, run = arms.role, arms.folder, arms.learner.run
    stage, test = f"test-{role.name}", run.splits.test
    folder.redo_if_changed(stage, f"{role.name}_gold_only-")
    result = arms.choose()
    if test is not None and (run.can_score(role, "test") or stage in folder.finished):
        test = first_passages(test, run.args.max_generator_test) if role.name == "generator" else test
        result |= folder.stage(stage, partial(arms.test, test))
    if search is not None:
        metrics |= search.finish(arms, result)
    if arms.restore(result) or is_resumed:  # the saved model may have been lost or damaged since
        folder.write(folder.role(role.name), role.save_pretrained)
    folder.remove(folder.weights(f"{role.name}_gold_only-*"), but=[result.get("weights")])
    metrics[role.name] |= {key: value for key, value in result.items() if key not in ("files", "weights")}
