"""Decides when to retrain, and retrains in a low-priority subprocess so that the pages stay responsive."""

import logging
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from db import models
from ser.errors import EarmarkError
from ser.runtime.background import start_background_process
from ser.workflows.retraining.upgrade import get_upgrade_status
from ser.workflows.store.transactions import (
    DiskFullError,
    get_database,
    read_transaction,
    translate_database_errors,
    write_transaction,
)

_POLL_INTERVAL_S = 5
_FAILURE_BACKOFF_S = 600


@dataclass(frozen=True)
class Schedule:
    enabled: bool
    every_h: int
    after_labels: int


@dataclass(frozen=True)
class RetrainingStatus:
    schedule: Schedule
    new_labels: int
    outcome: str  # of the last run
    due: bool


def get_retraining_status() -> RetrainingStatus:
    with read_transaction() as session:
        row = models.read_training_state(session)
        new_label_count = models.count_labels(session, row.labels_read_at)
        interval_elapsed = time.time() >= row.ran_at + 3600 * row.every_h
        triggered = new_label_count >= row.after_labels or (
            interval_elapsed and models.count_labels(session) > 0
        )
        # A version that was trained on erased data must be replaced regardless of the schedule.
        due = bool(row.to_replace) or (row.scheduled and triggered)
        return RetrainingStatus(
            Schedule(row.scheduled, row.every_h, row.after_labels), new_label_count, row.outcome, due
        )


def set_schedule(schedule: Schedule) -> None:
    if min(schedule.every_h, schedule.after_labels) < 1:
        raise EarmarkError("Retrain at most every hour, and after at least one label.")
    with write_transaction() as session:
        row = models.edit_training_state(session)
        row.scheduled = schedule.enabled
        row.every_h = schedule.every_h
        row.after_labels = schedule.after_labels


def retrain_in_subprocess(*options: str) -> str:
    """Run `earmark retrain` with `options` and return its output."""
    with start_background_process(
        "ser", "retrain", *options, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        stdout, stderr = process.communicate()
    if process.returncode:
        raise EarmarkError(
            stderr.strip().rpartition("\n")[2] or "Retraining was stopped. Nothing has changed."
        )
    return stdout.strip()


def _is_trainer_idle() -> bool:
    """Return whether the trainer lock is free. This avoids a new process per poll while another server trains."""
    with translate_database_errors(), get_database().try_training_lock() as has_lock:
        return has_lock


@contextmanager
def run_retraining_scheduler() -> Iterator[None]:
    stopped = threading.Event()
    # Creating the row starts the first interval. If the disk is full, the app must still start.
    with suppress(DiskFullError), write_transaction() as session:
        models.edit_training_state(session)

    def poll_schedule() -> None:
        while not stopped.wait(_POLL_INTERVAL_S):
            try:
                # An upgrade is finished regardless of the schedule, and does not train on new labels.
                if get_upgrade_status().due and _is_trainer_idle():
                    retrain_in_subprocess("--upgrade-only")
                elif get_retraining_status().due and _is_trainer_idle():
                    retrain_in_subprocess()
            except (EarmarkError, OSError) as error:
                logging.getLogger(__name__).warning("Scheduled retraining: %s", error)
                with suppress(EarmarkError):
                    stopped.wait(
                        _FAILURE_BACKOFF_S if get_retraining_status().due or get_upgrade_status().due else 0
                    )

    threading.Thread(target=poll_schedule, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
