"""The CPU priority of a job's worker threads, which the job queue lowers when a long job is in another's way."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A thread at the default niceness gets nine times the CPU time of such a thread.
_LOW_NICENESS = 10


class JobPriority:
    """Only Linux gives each thread a niceness. Elsewhere `is_low` changes, but the threads' priority does not."""

    def __init__(self) -> None:
        self.is_low = False
        # A job that knows that it is long sets this, so that the queue need not wait to find out.
        self.is_long = False
        self._lock = threading.Lock()
        self._thread_ids: set[int] = set()

    def lower(self) -> None:
        """Lower the priority of the job's current and future worker threads. Only root could raise it again."""
        with self._lock:
            self.is_low = True
            self._apply_niceness()

    @contextmanager
    def adopt_thread(self) -> Iterator[None]:
        """Count the current thread as a worker of this job inside the block. It must not serve another job later."""
        thread_id = threading.get_native_id()
        with self._lock:
            self._thread_ids.add(thread_id)
            self._apply_niceness()
        try:
            with use_job_priority(self):
                yield
        finally:
            with self._lock:
                self._thread_ids.remove(thread_id)

    def _apply_niceness(self) -> None:
        if self.is_low and sys.platform == "linux":
            niceness = os.getpriority(os.PRIO_PROCESS, os.getpid()) + _LOW_NICENESS
            for thread_id in self._thread_ids:
                os.setpriority(os.PRIO_PROCESS, thread_id, niceness)


_job_priority: ContextVar[JobPriority | None] = ContextVar("job_priority", default=None)


def get_job_priority() -> JobPriority:
    """Return the priority of the job that this thread works for, or outside a job one that is never lowered."""
    return _job_priority.get() or JobPriority()


@contextmanager
def use_job_priority(priority: JobPriority) -> Iterator[None]:
    token = _job_priority.set(priority)
    try:
        yield
    finally:
        _job_priority.reset(token)
