"""Time of a single-threaded `earmark retrain` process on large stores, compared with re-encoding the clips.

Both are measured in CPU seconds, which other load on the machine does not affect.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import ser
from benchmarks.clock import measure_seconds
from benchmarks.learning.left_out import load_acted_clips, use_empty_store
from benchmarks.report import Figure
from harness.stores import add_embeddings
from ser import examples
from ser.audio.decode import decode
from ser.runtime.parallel import limit_to_one_core
from ser.workflows.library.clips import compute_stored_embedding
from ser.workflows.retraining.schedule import retrain_in_subprocess
from training.data.clips import Clips

SMALL_CLIP_COUNT = 10_000
LARGE_CLIP_COUNT = 100_000
_BATCH_SIZE = 2000
_SPEAKERS_PER_BATCH = 40
_ENCODED_CLIP_COUNT = 60
_IDLE_ANALYSIS_COUNT = 15
_MEASUREMENT_SCRIPT = """
import atexit, re, runpy, time
atexit.register(lambda: print(time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
runpy.run_module("ser", run_name="__main__")
"""


def _add_synthetic_clips(clips: Clips, count: int, rng: np.random.Generator) -> None:
    """Add `count` distinct embeddings, each a real one plus a scaled difference between two others."""
    for _ in range(count // _BATCH_SIZE):
        real, plus, minus = rng.integers(len(clips), size=(3, _BATCH_SIZE))
        embeddings = clips.embeddings[real] + 0.6 * (
            clips.embeddings[plus].astype(np.float32) - clips.embeddings[minus]
        )
        speakers = rng.choice(rng.integers(10**9, size=_SPEAKERS_PER_BATCH), _BATCH_SIZE).astype(str).tolist()
        add_embeddings(embeddings, speaker=speakers, emotion=clips.table.emotion.to_numpy()[real])


def _measure_retraining() -> tuple[float, float]:
    """Return the CPU seconds and peak memory in GB of `earmark retrain`. The peak is read from Linux's /proc."""
    command = [sys.executable, "-c", _MEASUREMENT_SCRIPT, "retrain"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
    *_, cpu_s, peak_kb = output.split()
    return float(cpu_s), int(peak_kb) / 2**20


def _time_encoding(paths: list[str]) -> float:
    """Return the mean CPU seconds to encode one of `paths`."""
    with limit_to_one_core():
        compute_stored_embedding(decode(paths[0]))
        start = time.process_time()
        for path in paths:
            compute_stored_embedding(decode(path))
        return (time.process_time() - start) / len(paths)


def run(shared: Path) -> Iterator[Figure]:
    clips = load_acted_clips(shared)
    rng = np.random.default_rng(0)
    clips = clips[clips.has_speech]
    encoding_s = SMALL_CLIP_COUNT * _time_encoding(
        rng.choice(clips.table.path.tolist(), _ENCODED_CLIP_COUNT).tolist()
    )
    with use_empty_store():
        _add_synthetic_clips(clips, SMALL_CLIP_COUNT, rng)
        small_s, _ = _measure_retraining()
        yield Figure(
            f"retraining on {SMALL_CLIP_COUNT:,} clips (peer: encoding them again)", small_s, "s", encoding_s
        )
        yield Figure("  times faster", encoding_s / small_s, "×", floor=20, target=100)
        _add_synthetic_clips(clips, _BATCH_SIZE, rng)
        yield _measure_concurrent_analysis()
    with use_empty_store():
        _add_synthetic_clips(clips, LARGE_CLIP_COUNT, rng)
        large_s, peak_gb = _measure_retraining()
    yield Figure(
        f"{LARGE_CLIP_COUNT:,} clips, times as long", large_s / small_s, "×", floor=12, lower_is_better=True
    )
    yield Figure("  peak memory", peak_gb, "GB", floor=2, lower_is_better=True)


def _measure_concurrent_analysis() -> Figure:
    def time_analysis() -> float:
        return measure_seconds(lambda: ser.analyze(examples.get_example_path(examples.NATURAL)))

    idle_s = [time_analysis() for _ in range(_IDLE_ANALYSIS_COUNT)]
    concurrent_s = []
    with ThreadPoolExecutor(1) as executor:
        retraining = executor.submit(retrain_in_subprocess)
        while not (concurrent_s and retraining.done()):
            concurrent_s.append(time_analysis())
            time.sleep(0.3)
        retraining.result()
    ratio = np.median(concurrent_s) / np.median(idle_s)
    return Figure("an analysis during retraining, times as long", ratio, "×", floor=2, lower_is_better=True)
