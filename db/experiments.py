"""Queries on cached features and experiment runs."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from db.tables import CachedFeature, Clip, ExperimentRun

UNFINISHED_STATES = ("waiting", "running")


def read_features(session: Session, key: str, hashes: Collection[str]) -> dict[str, bytes]:
    """Return the features cached under `key` for one batch of `hashes`, by hash."""
    query = select(CachedFeature.sha256, CachedFeature.data).where(
        CachedFeature.key == key, CachedFeature.sha256.in_(hashes)
    )
    return {sha256: data for sha256, data in session.connection().execute(query)}


def add_features(
    session: Session, key: str, data: Mapping[str, bytes], stored_hashes: Collection[str]
) -> None:
    """Cache `data`, which maps audio hashes to features, under `key`.

    `stored_hashes` are those that were read from the store. If such a clip has been deleted since, its features are
    not cached.
    """
    query = select(Clip.sha256, Clip.id).where(Clip.sha256.in_(data))
    clip_ids_by_hash = {sha256: clip_id for sha256, clip_id in session.execute(query)}
    deleted_hashes = set(stored_hashes) - clip_ids_by_hash.keys()
    new_hashes = data.keys() - read_features(session, key, data).keys() - deleted_hashes
    rows = [
        {"sha256": sha256, "key": key, "clip_id": clip_ids_by_hash.get(sha256), "data": data[sha256]}
        for sha256 in new_hashes
    ]
    if rows:
        session.connection().execute(insert(CachedFeature), rows)


def attach_features(session: Session, clip_id: int, sha256: str) -> None:
    """Attach the features cached before a file was imported to its clip, so that they are deleted together."""
    session.connection().execute(
        update(CachedFeature).where(CachedFeature.sha256 == sha256).values(clip_id=clip_id)
    )


def remove_clip_features(session: Session, clip_id: int) -> None:
    session.execute(delete(CachedFeature).where(CachedFeature.clip_id == clip_id))


def list_all_runs(session: Session) -> Sequence[ExperimentRun]:
    return session.scalars(select(ExperimentRun)).all()


def iter_feature_sizes(session: Session) -> Iterator[tuple[str, int]]:
    """Yield each cache key with its size in bytes, most recently computed first."""
    query = select(CachedFeature.key, func.sum(func.length(CachedFeature.data))).group_by(CachedFeature.key)
    return (
        (key, size)
        for key, size in session.execute(query.order_by(func.max(CachedFeature.created_at).desc()))
    )


def remove_features(session: Session, key: str) -> None:
    session.execute(delete(CachedFeature).where(CachedFeature.key == key))


def remove_unattached_features(session: Session, cutoff_time: float) -> None:
    session.execute(
        delete(CachedFeature).where(CachedFeature.clip_id.is_(None), CachedFeature.created_at < cutoff_time)
    )


def list_runs(session: Session, states: Collection[str] | None = None) -> Sequence[ExperimentRun]:
    """Return the runs in `states`, or all runs, oldest first."""
    query = select(ExperimentRun).order_by(ExperimentRun.id)
    return session.scalars(query.where(ExperimentRun.state.in_(states)) if states else query).all()


def read_last_served_times(session: Session) -> dict[str | None, float]:
    """Return, by student, when one of their runs last made progress. The admin's key is None."""
    query = select(ExperimentRun.student, func.max(ExperimentRun.alive_at)).where(ExperimentRun.progress > 0)
    return {student: alive_at for student, alive_at in session.execute(query.group_by(ExperimentRun.student))}


def update_run(session: Session, run_id: int, states: Collection[str], **values: object) -> bool:
    """Set `values` on the run if it is still in one of `states`, and return whether it was."""
    query = update(ExperimentRun).where(ExperimentRun.id == run_id, ExperimentRun.state.in_(states))
    return bool(session.connection().execute(query.values(alive_at=time.time(), **values)).rowcount)
