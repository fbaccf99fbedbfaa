"""Commands that analyse nothing import no library that they do not use."""

import json
import subprocess
import sys

import pytest

from ser.experiments.recipe import Recipe
from ser.experiments.score_estimate import ScoreEstimate
from ser.workflows.experiments import runs
from ser.workflows.experiments.results import ClipPrediction, RunDetails, RunSummary

HEAVY_LIBRARIES = {
    "alembic", "av", "ctranslate2", "huggingface_hub", "librosa", "numba", "numpy", "onnx", "onnxruntime", "pandas",
    "pyarrow", "scipy.fft", "scipy.signal", "scipy.sparse", "scipy.special", "sklearn", "sqlalchemy", "streamlit",
    "torch",
}  # fmt: skip
# Each stage's commands, and the libraries that they may add to those of earlier stages.
STAGES = [
    (["--help", "--version", "runs --help"], set()),
    (
        [
            "runs table 1 2",
            "runs table 1 --latex",
            "runs download 1 {directory}/run.zip",
            "experiment --leaderboard",
            "runs delete 3",
            "tokens add script",
            "tokens list",
            "sign-in",
            "sign-out",
        ],
        {"sqlalchemy"},
    ),
    (["runs compare 1 2"], {"numpy"}),
    (["corpus list", "models", "speakers list"], {"av", "onnxruntime"}),
    (["backup {directory}/store.backup"], {"scipy.sparse"}),
]
SCRIPT = """
import json, sys
from ser.cli import main

for arguments in json.loads(sys.argv[1]):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as exit_signal:
        assert not exit_signal.code, arguments
    print("modules:", *sys.modules)
"""


@pytest.mark.slow
def test_commands_import_only_the_libraries_that_they_use(tmp_path):
    score = ScoreEstimate(50.0, 40.0, 60.0)
    summary = RunSummary(score, score, None, 50.0, 1, 1, 5, 0.0, 0.0, "fingerprint")
    details = RunDetails(
        ["sad"], [[1]], [], [], [], [], [ClipPrediction(0, None, "a.wav", 0, 1, 0, "sad", "sad")]
    )
    for _ in range(3):
        runs.save_run(Recipe(("tiny",)), summary, details)
    allowed_libraries = set()
    expectations = []
    for commands, libraries in STAGES:
        allowed_libraries = allowed_libraries | libraries
        expectations += [(command, allowed_libraries) for command in commands]
    argument_lists = [
        [word.format(directory=tmp_path) for word in command.split()] for command, _ in expectations
    ]

    output = subprocess.check_output([sys.executable, "-c", SCRIPT, json.dumps(argument_lists)], text=True)

    module_lists = [line.split() for line in output.splitlines() if line.startswith("modules:")]
    for (command, allowed_libraries), modules in zip(expectations, module_lists, strict=True):
        assert HEAVY_LIBRARIES.intersection(modules) <= allowed_libraries, command


@pytest.mark.slow
def test_command_leaves_the_store_in_one_file(home):
    subprocess.run([sys.executable, "-m", "ser", "tokens", "add", "script"], check=True)
    assert (home / "earmark.sqlite").exists()
    assert not (home / "earmark.sqlite-wal").exists()
