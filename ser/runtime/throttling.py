"""Throttles recurring work for many users, so that it leaves CPU time for the jobs in the queue."""

import asyncio
import time
from collections.abc import Callable

from ser.runtime.job_queue import get_shared_queue
from ser.runtime.parallel import limit_to_one_core

# Multiplies a throttle's CPU fraction while queued jobs are running.
_BUSY_FACTOR = 0.3


class CpuThrottle:
    """Runs calls one at a time, in order, and sleeps between them to use at most `cpu_fraction` of a core."""

    def __init__(self, cpu_fraction: float) -> None:
        self._cpu_fraction = cpu_fraction
        self._lock = asyncio.Lock()
        self._resume_time = 0.0

    async def run[T](self, function: Callable[[], T]) -> T:
        async with self._lock:
            await asyncio.sleep(max(0, self._resume_time - time.monotonic()))
            result, cpu_time_s = await asyncio.to_thread(_run_and_time, function)
            cpu_fraction = self._cpu_fraction
            if get_shared_queue().running_count:
                cpu_fraction *= _BUSY_FACTOR
            self._resume_time = time.monotonic() + cpu_time_s * (1 / cpu_fraction - 1)
            return result


def _run_and_time[T](function: Callable[[], T]) -> tuple[T, float]:
    """Return `function()` and its duration in the thread's CPU time, which excludes waiting for a core."""
    start = time.thread_time()
    with limit_to_one_core():
        return function(), time.thread_time() - start
