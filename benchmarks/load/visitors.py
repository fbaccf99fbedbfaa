"""Latency when many visitors upload at once."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from benchmarks.load.tab import Tab
from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from harness.server import Server
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav

_CONCURRENT_VISITORS = 30
_SEQUENTIAL_VISITORS = 9
_WARM_UP_VISITORS = 3
_CLIP_S = 5


def make_speech_files(shared: Path, count: int, duration_s: int) -> list[bytes]:
    """Return `count` distinct WAV files of read English, each `duration_s` long."""
    files = iter(sorted(shared.glob("corpora/librispeech/audio/*")))
    utterances = []
    while sum(map(len, utterances)) < count * duration_s * SAMPLE_RATE:
        utterances.append(decode(next(files)).channels[0])
    return list(
        map(to_wav, np.concatenate(utterances)[: count * duration_s * SAMPLE_RATE].reshape(count, -1))
    )


def run(shared: Path) -> Iterator[Figure]:
    clips = iter(
        make_speech_files(shared, _WARM_UP_VISITORS + _SEQUENTIAL_VISITORS + _CONCURRENT_VISITORS, _CLIP_S)
    )
    with (
        use_temporary_home() as home,
        Server(home) as server,
        ExitStack() as stack,
        ThreadPoolExecutor(_CONCURRENT_VISITORS) as pool,
    ):
        tabs: list[Tab] = []
        get_memory_info = psutil.Process(server.process.pid).memory_info
        peak_bytes = 0

        def open_tab() -> Tab:
            tabs.append(stack.enter_context(Tab(server)))
            tabs[-1].open()
            return tabs[-1]

        def time_single_upload() -> float:
            return open_tab().upload({"clip.wav": next(clips)})

        single_s = statistics.median(
            [time_single_upload() for _ in range(_WARM_UP_VISITORS + _SEQUENTIAL_VISITORS)][
                _WARM_UP_VISITORS:
            ]
        )
        concurrent_tabs = [open_tab() for _ in range(_CONCURRENT_VISITORS)]
        futures = [pool.submit(tab.upload, {"clip.wav": next(clips)}) for tab in concurrent_tabs]
        while wait(futures, 0.02).not_done:
            peak_bytes = max(peak_bytes, get_memory_info().rss)
        slowest_s = max(future.result() for future in futures)

        unanswered = sum(
            not any("Model version" in text.body for text in tab.find_elements("markdown")) for tab in tabs
        )
        errors = (
            unanswered
            + sum(len(tab.list_errors()) for tab in tabs)
            + server.log.read_text().count("Traceback")
        )

    yield Figure(f"a lone visitor, from uploading {_CLIP_S} s until the whole page is drawn", single_s, "s")
    yield Figure(f"{_CONCURRENT_VISITORS} visitors at once: the slowest", slowest_s, "s")
    yield Figure("  over the lone visitor", slowest_s / single_s, "×", floor=30, lower_is_better=True)
    yield Figure("  errors", errors, floor=0, lower_is_better=True)
    yield Figure("  the server's peak memory", peak_bytes / 1e6, "MB", floor=2000, lower_is_better=True)
