"""Wall-clock time, or with BENCHMARK_CLOCK=cpu the CPU time of this process and its descendants.

This module imports no NumPy, because `python_call` times that import.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Timing:
    """The first and the second use of an interface. `warm_s` is None where a second use would be the same work."""

    name: str
    input_name: str
    cold_s: float
    warm_s: float | None = None

    def format_cells(self) -> list[str]:
        return ["–" if seconds is None else f"{seconds:.2f}" for seconds in (self.cold_s, self.warm_s)]


def uses_cpu_clock() -> bool:
    return os.environ.get("BENCHMARK_CLOCK") == "cpu"


def get_unit() -> str:
    return "CPU seconds" if uses_cpu_clock() else "seconds"


def measure_seconds(function: Callable[[], object]) -> float:
    if not uses_cpu_clock():
        start_s = time.perf_counter()
        function()
        return time.perf_counter() - start_s
    # Listing the descendants takes milliseconds of this process, which are left out.
    start_s = _read_descendant_cpu_s() + time.process_time()
    function()
    return time.process_time() + _read_descendant_cpu_s() - start_s


def _read_descendant_cpu_s() -> float:
    process = psutil.Process()
    total_s = sum(process.cpu_times()[2:4])
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(child.cpu_times()[:4])
    return total_s
