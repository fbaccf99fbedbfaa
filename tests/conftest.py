"""Fixtures for every test. No test sees the user's own store."""

import gc
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from sqlalchemy import make_url

from db.postgres import Postgres
from harness.databases import configure_without_fsync, copy_or_migrate_schema, create_engine_with_shared_cache
from harness.postgres import INITDB, PostgresServer

# Tests run in parallel, and idle BLAS threads would busy-wait on another worker's core.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# Without cached bytecode, each subprocess would compile every module that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# At the default threshold, repeated passes over the imported modules' objects take 5 % of the time.
gc.set_threshold(50_000)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

TESTS_DIRECTORY = Path(__file__).parent
FAKE_ENCODER_PATHS = {"cli", "db", "web", "workflows"}
UNCACHED_ENCODER_PATHS = {"encoders", "models", "runtime"}
SENTENCES = [
    "The kettle is on the stove and the cups are on the shelf.",
    "We missed the last train and walked home in the rain.",
    "Nobody told me that the meeting had been moved.",
    "She left the keys under the mat by the door.",
]


@pytest.fixture(scope="session", autouse=True)
def _no_real_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_HOME", str(tmp_path_factory.mktemp("session") / "home"))
        for name in [name for name in os.environ if name.startswith("EARMARK_")]:
            if name not in ("EARMARK_HOME", "EARMARK_ENCODER"):
                patch.delenv(name)
        patch.setenv("EARMARK_TRANSCRIBER", "tiny")
        patch.setenv("EARMARK_AUTO_TRANSCRIBE", "0")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Return the test's data directory, which does not exist until something is stored."""
    directory = tmp_path / "earmark-home"
    monkeypatch.setenv("EARMARK_HOME", str(directory))
    return directory


@pytest.fixture(autouse=True)
def _restore_main_module(monkeypatch):
    """Streamlit's `AppTest` replaces `__main__`, which multiprocessing would later run in each child process."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def postgres(program):
    with PostgresServer(program(*INITDB)) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture(scope="session")
def postgres_template_url(postgres):
    """Return the URL of a database that has been migrated and holds no rows."""
    with postgres.database() as url:
        Postgres(make_url(url)).engine.dispose()
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_backend(request, monkeypatch):
    """Run the test on an empty SQLite and an empty PostgreSQL store, and return the backend's name."""
    with ExitStack() as stack:
        if request.param == "postgresql":
            template_url = request.getfixturevalue("postgres_template_url")
            url = stack.enter_context(request.getfixturevalue("postgres").database(template_url))
            monkeypatch.setenv("EARMARK_DATABASE_URL", url)
        yield request.param


@pytest.fixture(autouse=True)
def _skip_repeated_database_work(request, monkeypatch):
    """Copy a new SQLite file's schema, skip fsync and share compiled statements, except in the tests of `db` itself."""
    if not request.path.is_relative_to(TESTS_DIRECTORY / "db"):
        monkeypatch.setattr("db.sqlite.migrate_schema", copy_or_migrate_schema)
        monkeypatch.setattr("db.sqlite._configure_connection", configure_without_fsync)
        for module in ("db.sqlite", "db.postgres"):
            monkeypatch.setattr(f"{module}.create_engine", create_engine_with_shared_cache)


@pytest.fixture(autouse=True)
def _replace_encoders(request, monkeypatch):
    """Give the test fake encoders, or real ones that encode each waveform once. Subprocesses are not affected."""
    # These import NumPy, which must not load before the thread counts above are set.
    from harness.encoder_cache import encode_with_cache
    from harness.encoders import get_fake_encoder
    from ser.encoders.onnx_encoder import OnnxEncoder
    from ser.models.pretrained import PRETRAINED_ENCODERS

    top_level_name = request.path.relative_to(TESTS_DIRECTORY).parts[0]
    if top_level_name in FAKE_ENCODER_PATHS and not request.node.get_closest_marker("real_encoder"):
        # Workflows cache bundles across tests, so the class's methods are replaced and not a bundle's encoders.
        for encoder in PRETRAINED_ENCODERS:
            fake_encoder = get_fake_encoder(encoder)
            monkeypatch.setattr(type(encoder), "encode", fake_encoder.encode)
            monkeypatch.setattr(type(encoder), "ensure_model_file", fake_encoder.ensure_model_file)
            monkeypatch.setattr(type(encoder), "wait_for_download", fake_encoder.wait_for_download)
    elif top_level_name not in UNCACHED_ENCODER_PATHS:
        monkeypatch.setattr(OnnxEncoder, "encode", encode_with_cache)


def pytest_configure(config):
    # The workers start after the controller's hook has run, and inherit its directory.
    if not hasattr(config, "workerinput"):
        cache_directory = TemporaryDirectory(prefix="earmark-encoder-cache-")
        config.add_cleanup(cache_directory.cleanup)
        os.environ["TEST_ENCODER_CACHE"] = cache_directory.name


@pytest.fixture
def fake_transcriber(monkeypatch):
    """Replace Whisper in this process, and return the fake, whose `texts` and `language` a test can set."""
    from harness.fake_transcriber import FakeTranscriber
    from ser.text.whisper_transcriber import WhisperTranscriber

    fake = FakeTranscriber()
    monkeypatch.setattr(WhisperTranscriber, "load", fake.load)
    monkeypatch.setattr(WhisperTranscriber, "iter_chunks", fake.iter_chunks)
    return fake


def pytest_itemcollected(item):
    if "postgres" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Start each of the first two workers on half of the browser tests, so that the short tests fill the end.

    `--dist worksteal` gives each worker an equal, contiguous part of `items`, and steals from the end of a part.
    """
    part_size = len(items) // getattr(config, "workerinput", {}).get("workercount", 1)
    browser_items = [item for item in items if item.path.is_relative_to(TESTS_DIRECTORY / "browser")]
    other_items = [item for item in items if not item.path.is_relative_to(TESTS_DIRECTORY / "browser")]
    half = len(browser_items) // 2
    if len(browser_items) <= part_size < len(items):
        items[:] = browser_items[:half] + other_items
        items[part_size:part_size] = browser_items[half:]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def program():
    """Return a function from program names to the first one's path. It skips the test if none is installed."""

    def find_program(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            pytest.skip(f"{names[0]} is not installed")
        return path

    return find_program


@pytest.fixture(scope="session")
def speak(program, tmp_path_factory):
    """Return a function from a number to a distinct WAV file of about 3 s of synthetic speech."""
    espeak = program("espeak-ng")
    file = tmp_path_factory.mktemp("speech") / "speech.wav"

    @cache
    def synthesize_speech(number=0, *, pitch=50, speed=160):
        voice = f"en+{'mf'[number % 2]}{number // 2 % 4 + 1}"
        options = ["-v", voice, "-p", str(pitch), "-s", str(speed + number // 8), "-w", file]
        subprocess.run([espeak, *options, SENTENCES[number % len(SENTENCES)]], check=True)
        return file.read_bytes()

    return synthesize_speech


@pytest.fixture(scope="session")
def woman():
    """Return a function from a number to a distinct sentence of 3 to 5 s, recorded by a woman at 8 kHz."""
    from ser.audio.decode import decode

    prompts = sorted(Path("/usr/share/asterisk/sounds/en_US_f_Allison").glob("*.wav"))
    sentences = [path for path in prompts if 48_000 < path.stat().st_size < 80_000]
    if not sentences:
        pytest.skip("asterisk-core-sounds-en-wav is not installed")
    return lambda number: decode(sentences[number]).channels[0]


@pytest.fixture(scope="session")
def corpus(speak, tmp_path_factory):
    """Return a directory with labels.csv and 12 eSpeak clips by 6 voices. Happy is high and fast, sad low and slow."""
    directory = tmp_path_factory.mktemp("corpus") / "tiny"
    (directory / "audio").mkdir(parents=True)
    lines = ["file,speaker,emotion,origin"]
    for number in range(6):
        for emotion, pitch, speed in (("happy", 85, 200), ("sad", 15, 140)):
            (directory / f"audio/{emotion}-{number}.wav").write_bytes(speak(number, pitch=pitch, speed=speed))
            lines.append(f"audio/{emotion}-{number}.wav,voice-{number},{emotion},tts")
    (directory / "labels.csv").write_text("\n".join(lines) + "\n")
    return directory


@pytest.fixture
def earmark(monkeypatch, capsys):
    """Return a function that runs a command in this process and returns its returncode, stdout and stderr."""
    from ser.cli import main

    def run_command(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["earmark", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(arguments, exit_info.value.code or 0, *capsys.readouterr())

    return run_command
