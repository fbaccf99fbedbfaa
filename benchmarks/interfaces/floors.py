"""Five speed floors, each a ratio of two times from one run. Two of them are against the release d6f82e2."""

import io
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import numpy as np

from benchmarks.clock import get_unit, measure_seconds
from benchmarks.interfaces.inputs import write_corpus
from benchmarks.interfaces.page_latency import measure_page_overheads
from benchmarks.interfaces.server import SERVER_ENVIRONMENT
from benchmarks.load.tab import Tab
from benchmarks.load.visitors import make_speech_files
from benchmarks.report import Figure, print_table
from benchmarks.studies.scratch import use_temporary_home
from benchmarks.timing import time_python
from harness.server import Server
from harness.stores import add_embeddings, make_synthetic_embeddings
from ser import examples

PROJECT_DIRECTORY = Path(__file__).parents[2]
_RELEASE = "d6f82e2"
_ROUND_COUNT = 7
_LONG_UPLOAD_COUNT = 3
_LONG_UPLOAD_S = 600
_REQUEST_INTERVAL_S = 1.5
_LIBRARY_BATCH_SIZE = 500
_LIBRARY_CLIP_COUNTS = (2000, 20_000)
_EXPERIMENT_CLIP_COUNT = 30
_TRAINING_CLIP_COUNT = 500


def run(shared: Path) -> Iterator[Figure]:
    with TemporaryDirectory() as directory:
        release_directory = extract_release(Path(directory))
        yield measure_page(shared, release_directory)
        yield from measure_queue(shared)
        yield from measure_library()
        yield measure_idle_command(shared, release_directory)
    yield measure_training(shared)


def print_floors(figures: Sequence[Figure]) -> None:
    def format_bound(bound: float | None) -> str:
        return "–" if bound is None else f"{bound:.2g}"

    print(f"\nIn {get_unit()}, but behind the uploads always by the wall clock:")
    print_table(
        ["time", "measured", "ratio", "floor", "target"],
        (
            [
                figure.name,
                figure.peer,
                f"{figure.value:.2f}",
                *map(format_bound, (figure.floor, figure.target)),
            ]
            for figure in figures
        ),
    )


def _make_ratio(name: str, duration_s: float, reference_s: float, **bounds: float) -> Figure:
    times = f"{duration_s:.2f} s against {reference_s:.2f} s"
    return Figure(name, duration_s / reference_s, "×", times, lower_is_better=True, **bounds)


def extract_release(output_directory: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=PROJECT_DIRECTORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as file:
        file.extractall(output_directory, filter="data")
    # The project's own modules have bytecode.
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", "ser", "db", "pages"], cwd=output_directory, check=True
    )
    return output_directory


def measure_page(shared: Path, release_directory: Path) -> Figure:
    overheads_s = measure_page_overheads(shared, [PROJECT_DIRECTORY, release_directory])
    name = f"a 3 s clip on the page, beyond the analysis, against {_RELEASE}"
    return _make_ratio(name, *overheads_s, floor=0.5, target=0.25)


def measure_queue(shared: Path) -> Iterator[Figure]:
    """Upload a 3 s clip in a new session at intervals, until one of the long recordings is done."""
    [short_wav] = make_speech_files(shared, 1, 3)
    [long_wav] = make_speech_files(shared, 1, _LONG_UPLOAD_S)
    with (
        use_temporary_home() as home,
        Server(home, env=SERVER_ENVIRONMENT) as server,
        ThreadPoolExecutor(_LONG_UPLOAD_COUNT) as executor,
    ):

        def time_upload(data: bytes, delay_s: float = 0) -> float:
            with Tab(server) as tab:
                tab.open()
                time.sleep(delay_s)
                duration_s = tab.upload({"clip.wav": data})
                if errors := tab.list_errors():
                    raise RuntimeError(f"The Analyze page showed errors: {errors}")
            return duration_s

        time_short_upload = partial(time_upload, short_wav, _REQUEST_INTERVAL_S)
        time_short_upload()
        alone_s = statistics.median(time_short_upload() for _ in range(_ROUND_COUNT))
        futures = [executor.submit(time_upload, long_wav) for _ in range(_LONG_UPLOAD_COUNT)]
        queued_s = [time_short_upload()]
        while not any(future.done() for future in futures):
            queued_s.append(time_short_upload())
        for future in futures:
            future.result()
    name = "a 3 s clip behind three ten-minute uploads, against alone"
    yield _make_ratio(name, statistics.median(queued_s), alone_s, floor=2, target=1.2)
    yield _make_ratio(f"the same, slowest of {len(queued_s)}", max(queued_s), alone_s)


def measure_library() -> Iterator[Figure]:
    """Open the Library in new sessions, on two stores in turn. The first visit to each has nothing cached."""
    rng = np.random.default_rng(0)
    emotions = rng.choice(["angry", "happy", "neutral", "sad"], _LIBRARY_BATCH_SIZE).tolist()
    speakers = rng.integers(40, size=_LIBRARY_BATCH_SIZE).astype(str).tolist()
    embeddings = make_synthetic_embeddings(emotions, speakers)

    def time_visit(server: Server, path: str) -> float:
        with Tab(server, admin=True) as tab:
            return measure_seconds(partial(tab.open, path))

    with ExitStack() as stack:
        servers = []
        for clip_count in _LIBRARY_CLIP_COUNTS:
            home = stack.enter_context(use_temporary_home())
            for _ in range(clip_count // _LIBRARY_BATCH_SIZE):
                add_embeddings(embeddings, emotion=emotions, speaker=speakers)
            servers.append(stack.enter_context(Server(home)))
            # An analysis ends after the server has loaded its models.
            time_visit(servers[-1], f"?{urlencode({'example': examples.ANGRY})}")
        rounds = [
            [time_visit(server, "library") for server in servers[::-1]] for _ in range(1 + _ROUND_COUNT)
        ]
    bounds = {"floor": 2, "target": 1.2}
    yield _make_ratio("the Library at 20,000 clips with embeddings, against 2,000", *rounds[0], **bounds)
    yield _make_ratio("the same, on later visits", *np.median(rounds[1:], axis=0), **bounds)


def measure_idle_command(shared: Path, release_directory: Path) -> Figure:
    """Print one run that the release stored."""
    with TemporaryDirectory() as name:
        corpus, release_home, home = (Path(name, part) for part in ("corpus", "release-home", "home"))

        def run_command(source_directory: Path, store_home: Path, *arguments: object) -> None:
            subprocess.check_output(
                [sys.executable, "-m", "ser", *map(str, arguments)],
                cwd=source_directory,
                env=os.environ | {"EARMARK_HOME": str(store_home), "EARMARK_DATABASE_URL": ""},
            )

        write_corpus(shared, corpus, _EXPERIMENT_CLIP_COUNT, emotions=("angry", "sad"))
        run_command(release_directory, release_home, "experiment", corpus, "--folds", 2)
        shutil.copytree(release_home, home)
        commands = [
            partial(run_command, *directories, "runs", "table", 1)
            for directories in ((PROJECT_DIRECTORY, home), (release_directory, release_home))
        ]
        # The median ignores the first round, which migrates the store.
        times_s = np.median([list(map(measure_seconds, commands)) for _ in range(_ROUND_COUNT)], axis=0)
    return _make_ratio(f"`earmark runs table`, against {_RELEASE}", *times_s, floor=1 / 3, target=0.1)


def measure_training(shared: Path) -> Figure:
    with use_temporary_home() as home:
        corpus = home.with_name("corpus")
        write_corpus(shared, corpus, _TRAINING_CLIP_COUNT)
        peer_s = measure_seconds(partial(time_python, "-m", "benchmarks.opensmile_peer", corpus))
        earmark_s = measure_seconds(
            partial(time_python, "-m", "ser", "train", corpus, "--out", home.with_name("model"))
        )
    name = f"`earmark train` on {_TRAINING_CLIP_COUNT} clips, against openSMILE with scikit-learn"
    return _make_ratio(name, earmark_s, peer_s, floor=1, target=0.5)
