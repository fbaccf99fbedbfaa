"""Helpers that time functions side by side, and Python processes with their peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil

from benchmarks.clock import measure_seconds


def measure_interleaved(*functions: Callable[[], object], rounds: int) -> np.ndarray:
    """Return each function's median time in seconds.

    Calls are interleaved so that all run under the same load, and an additional first round is a warm-up.
    """
    return np.median(
        [[measure_seconds(function) for function in functions] for _ in range(1 + rounds)][1:], axis=0
    )


def time_python(*arguments: object) -> tuple[float, str]:
    """Run a new Python process, and return its duration in seconds and its standard output.

    It caches bytecode, as a normal installation does.
    """
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(
            f"Python with {arguments} exited with status {process.returncode}:\n{process.stderr}"
        )
    return time.perf_counter() - start, process.stdout


def run_python(*arguments: object) -> tuple[float, float]:
    """Run a new Python process, and return its duration in seconds and its peak memory in megabytes."""
    start = time.perf_counter()
    peak_bytes = 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"Python with arguments {arguments} exited with status {process.returncode}.")
    return time.perf_counter() - start, peak_bytes / 2**20
