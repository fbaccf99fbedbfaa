"""Executes queued runs one at a time, in a single-threaded, low-priority process."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from db import experiments
from db.experiments import UNFINISHED_STATES
from ser.errors import EarmarkError
from ser.experiments.recipe import Recipe
from ser.runtime.background import start_background_process
from ser.runtime.parallel import limit_to_one_core
from ser.runtime.progress import Progress, ProgressCallback
from ser.workflows.experiments.execution import run_experiment
from ser.workflows.experiments.runs import build_result_columns
from ser.workflows.store.transactions import read_transaction, write_transaction

STUDENT_RUN_TIMEOUT_S = 20 * 60
# Students submit runs in quick succession, and an idle worker saves each run the import time.
_IDLE_TIMEOUT_S = 120
_POLL_INTERVAL_S = 0.2
_HEARTBEAT_INTERVAL_S = 1
_HEARTBEAT_TIMEOUT_S = 90
_INTERRUPTED_MESSAGE = (
    "The run was interrupted, perhaps for want of memory. Its features are kept: start it again."
)
_supervisor_lock = threading.Lock()


def ensure_worker() -> None:
    """Ensure that this process supervises a worker for as long as any run is unfinished."""
    if _supervisor_lock.acquire(blocking=False):
        threading.Thread(target=_supervise_worker, daemon=True).start()


def _list_unfinished_ids() -> list[int]:
    """Return the ids of the unfinished runs, the running one first."""
    with read_transaction() as session:
        return [
            row.id
            for row in sorted(experiments.list_runs(session, UNFINISHED_STATES), key=lambda row: row.state)
        ]


def _supervise_worker() -> None:
    try:
        while _list_unfinished_ids():
            if start_background_process(
                __name__, str(os.getpid()), niceness=10, stdout=subprocess.DEVNULL
            ).wait():
                for run_id in _list_unfinished_ids()[:1]:
                    _update_run(run_id, UNFINISHED_STATES, state="failed", message=_INTERRUPTED_MESSAGE)
    finally:
        _supervisor_lock.release()
    # A run that was submitted just before the lock was released started no supervisor.
    if _list_unfinished_ids():
        ensure_worker()


def _update_run(run_id: int, states: tuple[str, ...] = ("running",), **values: object) -> bool:
    with write_transaction() as session:
        return experiments.update_run(session, run_id, states, **values)


def _claim_next_run() -> tuple[int, Recipe, bool] | None:
    """Claim the oldest run of the least recently served user, unless another worker is running one.

    Return its id, its recipe and whether a student submitted it.
    """
    with write_transaction() as session:
        rows = experiments.list_runs(session, UNFINISHED_STATES)
        if running := next((row for row in rows if row.state == "running"), None):
            if running.alive_at < time.time() - _HEARTBEAT_TIMEOUT_S:
                running.state = "failed"
                running.message = _INTERRUPTED_MESSAGE
            return None
        last_served_at = experiments.read_last_served_times(session)
        row = min(rows, key=lambda row: last_served_at.get(row.student, 0), default=None)
        if not row:
            return None
        experiments.update_run(
            session, row.id, UNFINISHED_STATES, state="running", progress=0.01, message="Starting"
        )
        return row.id, Recipe.from_dict(row.recipe), row.student is not None


@contextmanager
def _monitor_run(run_id: int, timeout_s: float) -> Iterator[ProgressCallback]:
    """Yield a progress callback, and exit this process if the run is cancelled or exceeds `timeout_s`.

    A fit cannot be interrupted in any other way.
    """
    finished = threading.Event()
    deadline = time.monotonic() + timeout_s
    latest = Progress(0, stage="Reading the clips")

    def record_progress(progress: Progress) -> None:
        nonlocal latest
        latest = progress

    def send_heartbeats() -> None:
        while not finished.wait(_HEARTBEAT_INTERVAL_S):
            with suppress(EarmarkError):
                if time.monotonic() > deadline:
                    message = f"A class's run may take {timeout_s / 60:g} minutes. Choose fewer folds."
                    _update_run(run_id, state="failed", message=message)
                if not _update_run(run_id, message=latest.stage, progress=max(float(latest), 0.01)):
                    os._exit(0)

    heartbeat_thread = threading.Thread(target=send_heartbeats, daemon=True)
    heartbeat_thread.start()
    try:
        yield record_progress
    finally:
        finished.set()
        heartbeat_thread.join()


def process_next_run() -> bool:
    """Execute the next queued run, and return whether there was one."""
    if not (_list_unfinished_ids() and (claimed := _claim_next_run())):
        return False
    run_id, recipe, by_student = claimed
    try:
        with (
            _monitor_run(run_id, STUDENT_RUN_TIMEOUT_S if by_student else float("inf")) as progress,
            limit_to_one_core(),
        ):
            final_columns = build_result_columns(*run_experiment(recipe, progress))
    except EarmarkError as error:
        final_columns = {"state": "failed", "message": str(error)}
    except KeyboardInterrupt:
        _update_run(run_id, state="waiting", message="")
        raise
    except Exception:
        logging.getLogger(__name__).exception("Run %s failed", run_id)
        final_columns = {
            "state": "failed",
            "message": "The run failed unexpectedly. The server's log has the cause.",
        }
    _update_run(run_id, **final_columns)
    return True


def _run_worker_loop(server_pid: int) -> None:
    last_run_time = time.monotonic()
    while psutil.pid_exists(server_pid) and time.monotonic() - last_run_time < _IDLE_TIMEOUT_S:
        if process_next_run():
            last_run_time = time.monotonic()
        else:
            time.sleep(_POLL_INTERVAL_S)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _run_worker_loop(int(sys.argv[1]))
