"""The queue for CPU-bound jobs. Jobs start in order of arrival, and long ones take turns at a lower priority."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache

from ser.runtime.parallel import limit_to_one_core
from ser.runtime.priority import JobPriority, use_job_priority
from ser.runtime.quotas import LimitError
from ser.runtime.settings import read_settings

MAX_WAITING = 200
_REPORT_INTERVAL_S = 0.4


@dataclass(eq=False)
class _Job:
    owner: Hashable
    may_run: threading.Event = field(default_factory=threading.Event)
    priority: JobPriority = field(default_factory=JobPriority)
    start_time: float = 0.0  # of the current turn
    previous_turns_s: float = 0.0


class JobQueue:
    """Runs up to `slot_count` short jobs and as many long ones at once, and at most one for each owner.

    A job is long once it has run for `long_s`, or has set `is_long` of its priority. While another job runs, a long
    one has a low priority. Jobs yield their slots after `slice_s`, but some steps, such as decoding an hour of
    audio, cannot be interrupted.
    """

    def __init__(self, slot_count: int, slice_s: float = 0.5, long_s: float = 1.0) -> None:
        self.slot_count = slot_count
        self._slice_s = slice_s
        self._long_s = long_s
        self._lock = threading.Lock()
        self._waiting: list[_Job] = []
        self._running: list[_Job] = []

    @property
    def waiting_count(self) -> int:
        return len(self._waiting)

    @property
    def running_count(self) -> int:
        return len(self._running)

    @contextmanager
    def acquire_slot(
        self, owner: Hashable = None, on_wait: Callable[[int], object] = lambda position: None
    ) -> Iterator[Callable[[], None]]:
        """Wait for a slot, and hold it inside the block.

        While the job waits, `on_wait` is called periodically with its 1-based position, and may raise to leave
        the queue. The block receives `yield_slot`, which a long job calls between its steps to let waiting jobs
        run.
        """
        if self.waiting_count >= MAX_WAITING:
            raise LimitError("The server's queue is full.", 30)
        job = _Job(object() if owner is None else owner)

        def yield_slot() -> None:
            with self._lock:
                self._fill_slots()
            if self._waiting and time.monotonic() - job.start_time >= self._slice_s:
                self._wait_for_slot(job, on_wait)

        try:
            self._wait_for_slot(job, on_wait)
            is_contended = any(
                other is not job and not other.priority.is_low for other in [*self._running, *self._waiting]
            )
            with use_job_priority(job.priority), limit_to_one_core() if is_contended else nullcontext():
                yield yield_slot
        finally:
            self._release_slot(job, requeue=False)

    def _wait_for_slot(self, job: _Job, on_wait: Callable[[int], object]) -> None:
        self._release_slot(job, requeue=True)
        while not job.may_run.wait(_REPORT_INTERVAL_S):
            with self._lock:
                self._fill_slots()
                position = self._waiting.index(job) + 1 if job in self._waiting else None
            if position:
                on_wait(position)

    def _release_slot(self, job: _Job, *, requeue: bool) -> None:
        """Remove `job` from the queue, append it again if `requeue`, and start the jobs that can now run."""
        with self._lock:
            if job.may_run.is_set():
                job.previous_turns_s += time.monotonic() - job.start_time
            job.may_run.clear()
            self._running = [other for other in self._running if other is not job]
            self._waiting = [other for other in self._waiting if other is not job]
            if requeue:
                self._waiting.append(job)
            self._fill_slots()

    def _fill_slots(self) -> None:
        for candidate in self._waiting.copy():
            peer_count = sum(self._is_long(job) == self._is_long(candidate) for job in self._running)
            has_slot = peer_count < self.slot_count and len(self._running) < 2 * self.slot_count
            if has_slot and all(candidate.owner != other.owner for other in self._running):
                self._waiting.remove(candidate)
                self._running.append(candidate)
                candidate.start_time = time.monotonic()
                candidate.may_run.set()
        self._lower_long_jobs()

    def _is_long(self, job: _Job) -> bool:
        current_turn_s = time.monotonic() - job.start_time if job.may_run.is_set() else 0
        return job.priority.is_long or job.previous_turns_s + current_turn_s > self._long_s

    def _lower_long_jobs(self) -> None:
        if len(self._running) > 1:
            for job in filter(self._is_long, [*self._running, *self._waiting]):
                job.priority.lower()


@cache
def get_shared_queue() -> JobQueue:
    """Return the queue that this server's pages and API share."""
    return JobQueue(read_settings().jobs)
