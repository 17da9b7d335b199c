import shutil
import zipfile
from pathlib import Path

from tests.support import ROOT, run_python


def not_source(folder, names):
    return [
        name
        for name in names
        if name.startswith(".") or name.endswith(".egg-info") or Path(folder, name) == ROOT / "runs"
    ]


def test_a_wheel_finds_its_recipes_and_cards(tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=not_source)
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
