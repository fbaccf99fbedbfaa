"""Times each command and Python call in a new process. A command is timed warm only if it has a cache."""

import os
from collections.abc import Iterator
from functools import partial

from benchmarks.clock import Timing, measure_seconds
from benchmarks.interfaces.inputs import Inputs
from benchmarks.studies.scratch import use_temporary_home
from benchmarks.timing import time_python
from harness.postgres import PostgresServer
from ser.workflows.store.transactions import get_database

_AUDIO_FUNCTIONS = (
    "analyze",
    "embed",
    "baseline",
    "compare",
    "to_frame",
    "enroll_speaker",
    "identify_speaker",
)
_FUNCTIONS_BY_INPUT = {
    "audio": _AUDIO_FUNCTIONS,
    "none": ("list_speakers", "remove_speaker"),
    "corpus": ("train", "evaluate", "audit"),
}


def time_python_calls(inputs: Inputs) -> Iterator[Timing]:
    for input_name, function_names in _FUNCTIONS_BY_INPUT.items():
        path = inputs.corpus if input_name == "corpus" else inputs.audio
        for name in function_names:
            _, output = time_python("-m", "benchmarks.python_call", name, path)
            yield Timing(f"`ser.{name}`", input_name, *map(float, output.split()))


def _time_command(command: str, input_name: str, *arguments: object, has_cache: bool = False) -> Timing:
    run_command = partial(time_python, "-m", "ser", *command.split(), *arguments)
    cold_s = measure_seconds(run_command)
    return Timing(
        f"`earmark {command}`", input_name, cold_s, measure_seconds(run_command) if has_cache else None
    )


def time_commands(inputs: Inputs) -> Iterator[Timing]:
    """Time the commands that fill the store, and those that need none."""
    audio = inputs.audio
    corpus = inputs.corpus
    model = inputs.output_directory / "model.safetensors"
    yield _time_command("--help", "none")
    yield _time_command("analyze", "audio", audio)
    yield _time_command("analyze --transcribe", "audio", audio)
    yield _time_command("analyze", "corpus", corpus)
    yield _time_command("compare", "audio", audio, audio, "--who-a", "all", "--who-b", "all")
    yield _time_command("features", "audio", audio)
    yield _time_command("features", "corpus", corpus)
    yield _time_command("train", "corpus", corpus, "--out", model)
    yield _time_command("models describe", "none", model)
    yield _time_command("evaluate", "corpus", corpus)
    yield _time_command("audit", "corpus", corpus)
    yield _time_command("speakers enroll", "audio", "Cleo", audio, "--who", "all")
    yield _time_command("speakers identify", "audio", audio, "--who", "all")
    yield _time_command("speakers list", "none")
    yield _time_command("cases add", "audio", audio)
    yield _time_command("cases list", "none")
    yield _time_command("cases search --text", "none", "the")
    yield _time_command("cases search --voice", "audio", audio)
    yield _time_command("cases search --recording", "audio", audio)
    yield _time_command("corpus add", "corpus", corpus, has_cache=True)
    yield _time_command("corpus list", "store")
    yield _time_command("experiment", "corpus", corpus, "--folds", 2, has_cache=True)
    yield _time_command("experiment --classifier knn", "corpus", corpus, "--folds", 2)
    yield _time_command("experiment --leaderboard", "none")
    yield _time_command("runs table", "none", 1, 2)
    yield _time_command("runs compare", "corpus", 1, 2)
    yield _time_command("runs download", "corpus", 1, inputs.output_directory / "run.zip")
    yield _time_command("retrain", "store", has_cache=True)
    yield _time_command("models", "store")
    yield _time_command("models activate", "store", "v1")
    yield _time_command("models rollback", "store")
    yield _time_command("tokens add", "none", "command")
    yield _time_command("tokens list", "none")
    yield _time_command("tokens revoke", "none", "command")


def time_maintenance(inputs: Inputs) -> Iterator[Timing]:
    """Time the commands that copy the store or delete from it."""
    backup = inputs.output_directory / "backup"
    yield _time_command("sign-in", "none")
    yield _time_command("sign-out", "none")
    yield _time_command("export", "store", inputs.output_directory / "export")
    yield _time_command("backup", "store", backup)
    yield _time_command("runs delete", "store", 1)
    yield _time_command("speakers remove", "store", "Cleo")
    yield _time_command("cases remove", "store", 1)
    yield _time_command("corpus rename", "store", "studio", "renamed")
    yield _time_command("corpus remove", "store", "renamed", "--yes")
    get_database().engine.dispose()
    with use_temporary_home(), PostgresServer() as postgres, postgres.database() as url:
        yield _time_command("restore", "store", backup)
        yield _time_command("move", "store", url)
        os.environ["EARMARK_DATABASE_URL"] = url
        yield _time_command("backup", "store, in PostgreSQL", backup.with_name("second-backup"))
