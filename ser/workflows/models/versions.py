"""Stores, lists, activates and rolls back model versions."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sqlalchemy.orm import Session

from db import models
from db.engine import Database
from db.tables import ModelVersion
from ser.errors import ModelError
from ser.learning.training_set import Provenance
from ser.models.bundle import ModelBundle
from ser.models.heads import PRETRAINED_VERSION
from ser.models.model_file import MAX_FILE_MB, ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.models.question_head import get_question_name
from ser.runtime import serialization
from ser.workflows.store.transactions import (
    get_database,
    read_transaction,
    translate_database_errors,
    write_transaction,
)

_MAX_REJECTED_VERSIONS = 10
_REFIT_INSTRUCTIONS = (
    "Its labels are not in this store, so it cannot be refitted here. Upgrade the Earmark that it came from, "
    "or restore that one's backup into a new EARMARK_HOME, and put the version in use there. "
    "Run `earmark retrain`, then download the refitted version and upload it here."
)


@dataclass(frozen=True)
class VersionSummary:
    """`outdated` names the tasks that were fitted for another release, and `refittable` those with labels here."""

    name: str
    active: bool
    created_at: datetime | None  # None for the pretrained version
    details: dict[str, Any]
    outdated: tuple[str, ...] = ()
    refittable: tuple[str, ...] = ()
    usable: bool = True  # some of it fits this release, or can be refitted

    @property
    def reason(self) -> str:
        return self.details.get(
            "reason", f"Shipped with Earmark, as weights {load_pretrained_bundle().identity}."
        )

    @property
    def warning(self) -> str:
        """The effect of this version being outdated and the remedy, or "" if it is current."""
        if not self.outdated:
            return ""
        prefix = f"Version {self.name} was fitted for another release of Earmark"
        if not self.active:
            return f"{prefix}. " + (
                "If you put it in use, it is refitted from its labels."
                if self.refittable
                else _REFIT_INSTRUCTIONS
            )
        remedy = (
            "It is refitted from its labels by the running app, with nothing for you to do, "
            "or by `earmark retrain`."
        )
        return (
            f"{prefix}, so the shipped model answers in its place for now ({', '.join(self.outdated)}). "
            + (remedy if self.refittable else _REFIT_INSTRUCTIONS)
        )


def load_stored_bundle(*, public_only: bool = False) -> ModelBundle | None:
    """Return the active version's bundle, or None while the pretrained version is active.

    With `public_only`, only the questions that the admin has made public are included.
    """
    with read_transaction() as session:
        row = models.find_active_version(session)
        training = models.read_training_state(session)
    if row is None:
        return None
    bundle = _build_bundle(get_database(), row.name, row.created_at, tuple(training.left_out))
    return _select_questions(bundle, frozenset(training.public_questions)) if public_only else bundle


def load_version_bundle(name: str) -> ModelBundle:
    """Return the bundle that analyses would use if version `name` were active."""
    with read_transaction() as session:
        row = _resolve_name(session, name)
        excluded_questions = tuple(models.read_training_state(session).left_out)
    if row is None:
        return load_pretrained_bundle()
    return _build_bundle(get_database(), row.name, row.created_at, excluded_questions)


@lru_cache(maxsize=2)
def _select_questions(bundle: ModelBundle, names: frozenset[str]) -> ModelBundle:
    """Cached because pages key their results by the identity of the returned `ModelBundle`."""
    questions = tuple(head for head in bundle.heads.questions if head.name in names)
    return replace(bundle, heads=replace(bundle.heads, questions=questions))


@lru_cache(maxsize=2)
def _build_bundle(
    store: Database, name: str, _created_at: float, excluded_questions: tuple[str, ...]
) -> ModelBundle:
    """Build the bundle of version `name`.

    `_created_at` is in the cache key because a restored store may reuse a name.
    """
    with translate_database_errors(), store.begin_read() as session:
        row = _require_row(session, name)
        if warning := _to_version(row, active=True).warning:
            logging.getLogger(__name__).warning("%s", warning)
        adapted_heads = ModelFile.from_bytes(row.weights, load_pretrained_bundle()).task_adapters
        included = tuple(
            head for head in adapted_heads if get_question_name(head.task) not in excluded_questions
        )
        return ModelFile(included).apply_to(load_pretrained_bundle(), name)


@lru_cache(maxsize=256)
def _check_compatibility(
    store: Database, name: str, _created_at: float
) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    """Return the `outdated`, `refittable` and `usable` fields of version `name`."""
    with translate_database_errors(), store.begin_read() as session:
        model, provenance = load_version(_require_row(session, name))
    recorded_tasks = {examples.task for examples in provenance.training_sets} if provenance else set()
    outdated = tuple(model.find_outdated_tasks(load_pretrained_bundle()))
    refittable = tuple(task for task in outdated if task in recorded_tasks)
    usable = bool(refittable or model.merge_adapters(load_pretrained_bundle()).task_adapters or not outdated)
    return outdated, refittable, usable


def _require_row(session: Session, name: str) -> ModelVersion:
    if (row := models.find_version(session, name)) is None:
        raise ModelError(f"Model version {name} has just been deleted. Try again.")
    return row


def _to_version(row: ModelVersion, *, active: bool) -> VersionSummary:
    created_at = datetime.fromtimestamp(row.created_at, UTC)
    return VersionSummary(
        row.name,
        active,
        created_at,
        row.details,
        *_check_compatibility(get_database(), row.name, row.created_at),
    )


def get_active_version() -> VersionSummary:
    with read_transaction() as session:
        row = models.find_active_version(session)
    return _to_version(row, active=True) if row else VersionSummary(PRETRAINED_VERSION, True, None, {})


def list_versions() -> list[VersionSummary]:
    """Return every version, newest first, with the pretrained one last."""
    with read_transaction() as session:
        active = models.find_active_name(session)
        rows = models.list_versions(session)
    return [
        *(_to_version(row, active=row.name == active) for row in rows),
        VersionSummary(PRETRAINED_VERSION, not active, None, {}),
    ]


def load_version(row: ModelVersion | None) -> tuple[ModelFile, Provenance | None]:
    """Return the model file of `row` and its provenance, if recorded. None stands for the pretrained version."""
    if row is None:
        return ModelFile(()), None
    model = ModelFile.from_bytes(row.weights, load_pretrained_bundle())
    provenance = serialization.deserialize(Provenance, row.sources) if row.sources else None
    return model, provenance


def add_version(
    session: Session, file: bytes, details: dict[str, Any], provenance: Provenance | None
) -> ModelVersion:
    """Store a model file under the next free name, and prune the oldest rejected versions that were never active."""
    activated_ids = models.list_activated_ids(session)
    rejected = [
        row
        for row in models.list_versions(session)
        if row.details.get("passed") is False and row.id not in activated_ids
    ]
    for row in rejected[_MAX_REJECTED_VERSIONS:]:
        models.remove_version(session, row.id)
    version = ModelVersion(
        name="", details=details, weights=file, sources=provenance and serialization.serialize(provenance)
    )
    session.add(version)
    session.flush()
    version.name = f"v{version.id}"
    return version


def download_version(name: str) -> bytes:
    """Return version `name` as a safetensors file, which contains no clips or clip labels."""
    with read_transaction() as session:
        version = _resolve_name(session, name)
        return version.weights if version else ModelFile(()).to_bytes()


def upload_version(data: bytes) -> VersionSummary:
    """Store a downloaded version without activating it."""
    if len(data) > MAX_FILE_MB * 2**20:
        raise ModelError(f"This file is over {MAX_FILE_MB} MB, so it is not an Earmark model file.")
    ModelFile.from_bytes(data, load_pretrained_bundle())
    with write_transaction() as session:
        row = add_version(
            session, data, {"reason": "Uploaded. It has not been through this store's gate."}, None
        )
    return _to_version(row, active=False)


def _resolve_name(session: Session, name: str) -> ModelVersion | None:
    version = models.find_version(session, name)
    if version is None and name != PRETRAINED_VERSION:
        names = [*(row.name for row in models.list_versions(session)), PRETRAINED_VERSION]
        raise ModelError(f"There is no version {name}. Choose from {', '.join(names)}.")
    return version


def activate_version(name: str) -> None:
    with write_transaction() as session:
        row = _resolve_name(session, name)
        if row and not (version := _to_version(row, active=False)).usable:
            raise ModelError(version.warning)
        training = models.edit_training_state(session)
        training.to_replace = {}
        if models.find_active_name(session) != (row.name if row else None):
            models.activate_version(session, row)
            training.outcome = f"Version {name} was put in use by hand."


def roll_back_version(expected_active: str | None = None) -> str:
    """Reactivate the previous version, and return the name of the version that is then active.

    If `expected_active` is given and is not the active version, nothing changes.
    """
    with write_transaction() as session:
        previous_name = models.find_active_name(session) or PRETRAINED_VERSION
        if expected_active not in (None, previous_name):
            return previous_name
        if not models.undo_activation(session):
            raise ModelError("No other version has been in use, so there is nothing to roll back to.")
        training = models.edit_training_state(session)
        active_name = models.find_active_name(session) or PRETRAINED_VERSION
        training.to_replace = {}
        training.outcome = f"Rolled back from {previous_name} to {active_name}."
        return active_name
