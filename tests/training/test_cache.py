"""A cached result must be invalidated when any of its dependencies changes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

RECIPE = """
from training.cache import cached
from recipes.settings import PENALTY

@cached
def fit(data, fold):
    print("fitting", end=" ")
    return PENALTY * fold + len((data / "labels.csv").read_text())
"""
SCRIPT = (
    "import pathlib, sys; from recipes.head import fit; print(fit(pathlib.Path('data'), int(sys.argv[1])))"
)


def test_cached_recomputes_after_argument_code_or_file_change_but_not_comment_change(tmp_path):
    files = {
        "recipes/__init__.py": "",
        "recipes/head.py": RECIPE,
        "recipes/settings.py": "PENALTY = 1",
        "data/labels.csv": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    root = str(Path(__file__).parents[2])
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path), "PYTHONPATH": root}

    def run_recipe(fold):
        command = [sys.executable, "-B", "-c", SCRIPT, str(fold)]
        return subprocess.run(
            command, cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE, text=True
        ).stdout.strip()

    assert run_recipe(1) == "fitting 1"
    assert run_recipe(2) == "fitting 2"
    (tmp_path / "recipes/settings.py").write_text("PENALTY = 1  # chosen on the folds")
    assert run_recipe(1) == "1"
    (tmp_path / "recipes/settings.py").write_text("PENALTY = 3")
    assert run_recipe(1) == "fitting 3"
    (tmp_path / "data/labels.csv").write_text("file")
    assert run_recipe(1) == "fitting 7"
