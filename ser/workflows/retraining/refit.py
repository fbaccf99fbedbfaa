"""Refits the active version from its recorded labels after a release has made it outdated."""

from db import models
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.models import versions
from ser.workflows.retraining.candidates import ActiveSnapshot, fit_candidate
from ser.workflows.retraining.stored_labels import read_stored_labels
from ser.workflows.store.transactions import read_transaction, write_transaction


def refit_active_version() -> str | None:
    """Refit the active version, and return the outcome: "" if nothing was due, None if the store changed.

    The acceptance checks or the admin have already accepted these labels, so the result replaces the old version.
    """
    with read_transaction() as session:
        snapshot = ActiveSnapshot.from_session(session)
    if not versions.get_active_version().refittable:
        return ""
    stored = read_stored_labels()
    training_sets = snapshot.get_training_sets(stored, outdated=True)
    candidate = (
        fit_candidate(stored, training_sets, snapshot, replacing=True, enforce_checks=False)
        if training_sets
        else None
    )
    remarks = [f"It is {snapshot.name}, refitted for this release."]
    outdated = snapshot.model.find_outdated_tasks(load_pretrained_bundle())
    unlabelled_tasks = [task for task in outdated if task not in training_sets]
    if unlabelled_tasks:
        remarks.append(
            f"The shipped heads answer where its labels are not in the store ({', '.join(unlabelled_tasks)})."
        )
    with write_transaction() as session:
        if not snapshot.is_unchanged(session):
            return None
        if candidate:
            version = candidate.save(session, *remarks)
            models.reassign_activations(session, snapshot.name, version)
            outcome = f"Version {version.name} is now in use. {version.details['reason']}"
        else:
            models.activate_version(session, None)
            outcome = f"No clip that version {snapshot.name} learnt from can be encoded, so the shipped one is in use."
        models.edit_training_state(session).outcome = outcome
    return outcome
