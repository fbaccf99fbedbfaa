"""One retraining run: finish any upgrade, train on the store's labels, and activate the result if it is accepted."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from db import models
from ser.errors import EarmarkError
from ser.learning.acceptance_checks import CHECKS_VERSION
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.workflows.library.reencoding import reencode_clips
from ser.workflows.retraining.candidates import ActiveSnapshot, fit_candidate, hash_training_sets
from ser.workflows.retraining.refit import refit_active_version
from ser.workflows.retraining.stored_labels import read_stored_labels
from ser.workflows.store.transactions import (
    get_database,
    read_transaction,
    translate_database_errors,
    write_transaction,
)

NO_LABELS_MESSAGE = (
    "There is nothing to learn yet: no two approved clips have different labels. "
    "Import a labelled corpus, run a study, or approve visitors' clips."
)
_REPLACEMENT_REMARK = "It replaces a version that had learnt from erased data."


def retrain(*, upgrade_only: bool = False, progress: ProgressCallback = ignore_progress) -> str:
    """Retrain in this process and return the outcome message. A version is written in one final transaction.

    `progress` counts the clips that are re-encoded after an upgrade.
    """
    # A server that polls for a running trainer holds the lock briefly, so a failed acquisition is retried once.
    for pause_s in (0, 0.2):
        time.sleep(pause_s)
        with translate_database_errors(), get_database().try_training_lock() as has_lock:
            if has_lock:
                return _retrain_with_lock(upgrade_only, progress)
    return "Another retraining is running. Its version will appear when it is done."


def _retrain_with_lock(upgrade_only: bool, progress: ProgressCallback) -> str:
    outcomes = []
    if count := reencode_clips(progress):
        outcomes.append(f"Clips encoded again for this release: {count:,}.")
    # The matrices are small, and on a busy machine BLAS threads that wait for each other take ten times as long.
    with threadpool_limits(1):
        for step in [refit_active_version] if upgrade_only else [refit_active_version, _try_training]:
            while (outcome := step()) is None:
                pass
            if outcome:
                outcomes.append(outcome)
    if outcomes == [NO_LABELS_MESSAGE]:
        raise EarmarkError(NO_LABELS_MESSAGE)
    return " ".join(outcomes) or "The store is up to date."


def _try_training() -> str | None:
    """Train on the store's labels and return the outcome, or None if the store changed and a retry is needed."""
    with read_transaction() as session:
        snapshot = ActiveSnapshot.from_session(session)
        to_replace = models.read_training_state(session).to_replace
        newest = next(
            (version for version in models.list_versions(session) if "labels" in version.details), None
        )
    if newest and not newest.details["passed"] and newest.details.get("checks_version") != CHECKS_VERSION:
        newest = None
    stored = read_stored_labels()
    candidate = None
    training_sets = stored.training_sets
    if to_replace:
        # A replacement skips some acceptance checks, so it must not add clips that have never passed them.
        checked_sets = [
            examples[np.isin(examples.clip_ids, to_replace.get(name, []))]
            for name, examples in training_sets.items()
        ]
        training_sets = {examples.task: examples for examples in checked_sets if len(examples)}
    if not training_sets:
        outcome = (
            "No labels are left from which to replace the erased version."
            if to_replace
            else NO_LABELS_MESSAGE
        )
    elif newest and newest.details["labels"] == hash_training_sets(training_sets, stored) and not to_replace:
        outcome = f"No label has changed since version {newest.name} was trained."
    else:
        candidate = fit_candidate(stored, training_sets, snapshot, replacing=bool(to_replace))

    with write_transaction() as session:
        if not snapshot.is_unchanged(session):
            return None
        if candidate:
            remarks = [_REPLACEMENT_REMARK] if to_replace else []
            version = candidate.save(session, *remarks)
            outcome = f"Version {version.name} is kept but not in use. {version.details['reason']}"
            if version.details["passed"]:
                models.activate_version(session, version)
                outcome = f"Version {version.name} is now in use. {version.details['reason']}"
        training = models.edit_training_state(session)
        training.outcome = outcome
        training.to_replace = {}
        if not to_replace:
            training.ran_at = time.time()
            training.labels_read_at = snapshot.read_at
    return outcome
