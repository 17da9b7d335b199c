import ast
import shutil
import zipfile

from tests.support import ROOT, run_python

LAYERS = [
    {"errors", "seeds", "shipped", "registration"},
    {"data"},
    {"distributed", "models", "metrics"},
    {"roles"},
    {"oracle", "readers", "generators"},
    {"scoring", "reporting"},
    {"training"},
    {"recipe"},
    {"experiments"},
    {"cli"},
]


def test_imports_point_down():
    height = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    upward = []
    for path in (ROOT / "hfselftrain").rglob("*.py"):
        parts = path.relative_to(ROOT / "hfselftrain").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts) and node.module and parts[0] in height:
                target = node.module.split(".")[0]
                if target != parts[0] and height[target] >= height[parts[0]]:
                    upward.append(f"{'/'.join(parts)} -> {target}")
    assert upward == []


def test_a_wheel_finds_its_recipes_and_cards(tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "*.egg-info"))
    run_python("import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])", tmp_path, cwd=source)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = """
from hfselftrain.recipe.loading import load_recipe
from hfselftrain.shipped import shipped_folder, shipped_names
assert "wikiqa/tables" in shipped_names("sweeps")
print(len(load_recipe("quickstart", {}).data.load()["unlabeled"]), shipped_folder("model_cards") / "reader.md")
"""
    passages, card = run_python(code, cwd=tmp_path / "site").split()
    assert passages == "150"
    assert (tmp_path / "site/hfselftrain/model_cards/reader.md").samefile(card)
