"""Queries on model versions, their activation history and the retraining schedule."""

import time
from collections.abc import Sequence

from sqlalchemy import String, cast, delete, func, or_, select, update
from sqlalchemy.orm import Session

from db.tables import Activation, Clip, Item, ModelVersion, TrainingState, Vote


def find_active_version(session: Session) -> ModelVersion | None:
    """Return the active version, or None if the pretrained model is active."""
    newest = select(Activation.version_id).order_by(Activation.id.desc()).limit(1).scalar_subquery()
    return session.scalar(select(ModelVersion).where(ModelVersion.id == newest))


def find_active_name(session: Session) -> str | None:
    version = find_active_version(session)
    return version.name if version else None


def find_version(session: Session, name: str) -> ModelVersion | None:
    return session.scalar(select(ModelVersion).where(ModelVersion.name == name))


def list_versions(session: Session) -> Sequence[ModelVersion]:
    return session.scalars(select(ModelVersion).order_by(ModelVersion.id.desc())).all()


def activate_version(session: Session, version: ModelVersion | None) -> None:
    session.add(Activation(version_id=version.id if version else None))


def reassign_activations(session: Session, name: str, successor: ModelVersion) -> None:
    """Point every activation of the version `name` at `successor`, so that a rollback skips that version."""
    old = select(ModelVersion.id).where(ModelVersion.name == name).scalar_subquery()
    session.execute(update(Activation).where(Activation.version_id == old).values(version_id=successor.id))


def undo_activation(session: Session) -> bool:
    latest = session.scalar(select(Activation).order_by(Activation.id.desc()).limit(1))
    if latest:
        session.delete(latest)
    return latest is not None


def list_activated_ids(session: Session) -> set[int | None]:
    return set(session.scalars(select(Activation.version_id)))


def remove_version(session: Session, version_id: int) -> None:
    session.execute(delete(ModelVersion).where(ModelVersion.id == version_id))


def read_training_state(session: Session) -> TrainingState:
    """Return the stored training state, or else a default one that is not stored."""
    return session.get(TrainingState, 1) or TrainingState(
        id=1,
        scheduled=True,
        every_h=24,
        after_labels=200,
        ran_at=time.time(),
        labels_read_at=0,
        meanings={},
        left_out=[],
        public_questions=[],
        outcome="",
        erasures=0,
        to_replace={},
    )


def edit_training_state(session: Session) -> TrainingState:
    """Return the training state, attached to `session` so that changes to it are committed."""
    row = read_training_state(session)
    session.add(row)
    return row


def count_labels(session: Session, since: float = 0) -> int:
    """Count the votes and the labelled or adjudicated approved clips added or changed after `since`."""
    labelled = or_(
        Clip.emotion.is_not(None),
        Clip.origin.is_not(None),
        Clip.disguise.is_not(None),
        cast(Clip.extra, String) != "{}",
        Clip.id.in_(select(Item.clip_id).where(cast(Item.settled, String) != "{}")),
    )
    count_queries = (
        select(func.count()).where(Clip.approved, labelled, Clip.labelled_at > since),
        select(func.count(Vote.id)).where(Vote.status != "undone", Vote.created_at > since),
    )
    return sum(session.execute(query).scalar_one() for query in count_queries)
