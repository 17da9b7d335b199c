"""The rules of docs/architecture.md."""

import ast
import importlib
import inspect
import re

import pytest

from hfselftrain.tasks import TASKS
from tests.support import ROOT

PACKAGE = ROOT / "hfselftrain"
# Lowest first. A package imports only from lines above its own.
LAYERS = """
errors seeds shipped launch registration
options
text
data
distributed
runs
models metrics
backends tasks
roles
retrieval
readers generators
pipeline selection
reporting
training
recipe
experiments
commands
cli
"""
HEIGHTS = {name: height for height, line in enumerate(LAYERS.splitlines()) for name in line.split()}
SOURCES = {
    path.relative_to(PACKAGE).with_suffix("").as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}


def imported(module, tree):
    """Our packages that it imports, at any depth of its code. "hfselftrain" stands for the exported names."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            paths = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ["hfselftrain", *module.split("/")][: -node.level] + (node.module or "").split(".")
            paths = [[*filter(None, base), alias.name] for alias in node.names if alias.name != "__version__"]
        else:
            continue
        yield from (
            path[1] if path[1:] and path[1] in HEIGHTS else path[0] for path in paths if path[0] == "hfselftrain"
        )


def upward_imports(module, tree):
    own, heights = module.split("/")[0], {**HEIGHTS, "hfselftrain": HEIGHTS["recipe"]}
    return [target for target in imported(module, tree) if target != own and heights[target] >= heights[own]]


def test_imports_point_down():
    found = {module: upward_imports(module, tree) for module, tree in SOURCES.items() if not module.startswith("__")}
    assert {module: targets for module, targets in found.items() if targets} == {}


@pytest.mark.parametrize(
    "code",
    [
        "from ...training.steps import take_steps",
        "from ... import training",
        "from ... import SelfTrainer",
        "import hfselftrain.training.steps",
        "def late():\n    from hfselftrain.generators import base",
    ],
)
def test_an_upward_import_is_noticed_however_it_is_written(code):
    assert upward_imports("readers/baselines/new", ast.parse(code))


def test_a_model_folder_imports_nothing_of_ours_but_its_own_files():
    for module, tree in SOURCES.items():
        if module.count("/") == 2 and module.startswith("models/"):
            assert set(imported(module, tree)) <= {"models"}
            assert all(node.level <= 1 for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))


def test_classes_are_written_out_and_their_inheritance_is_short_and_single():
    for module, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call):
                name = ast.unparse(node.func).rpartition(".")[2]
                assert name not in ("new_class", "make_dataclass") and (name, len(node.args)) != ("type", 3), module
            if isinstance(node, ast.ClassDef):
                assert node in tree.body, f"{module}: {node.name} is made in a function"
                loaded = importlib.import_module(f"hfselftrain.{module.replace('/', '.')}")
                kind = getattr(loaded, node.name)
                ours = [base for base in inspect.getmro(kind)[1:] if base.__module__.startswith("hfselftrain")]
                assert len(ours) <= 4 and len(set(ours) & set(kind.__bases__)) <= 1, kind


def test_only_tasks_compare_a_tasks_name():
    comparisons = [
        f"{module}: {ast.unparse(node)}"
        for module, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and not module.startswith("tasks/")
        if any(isinstance(part, ast.Constant) and part.value in TASKS for part in ast.walk(node))
    ]
    assert comparisons == []


def test_only_runs_knows_a_run_folders_files():
    names = r"(rounds/.*|predictions/.*|metrics\.json|recipe\.yaml|synthetic\.jsonl|trained_sentences\.json)"
    knowing = {
        module.split("/")[0]
        for module, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and re.fullmatch(names, str(node.value))
    }
    assert knowing == {"runs"}
