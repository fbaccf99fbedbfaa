"""Queries on the participants of studies."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from db.tables import Listener

# The stage of someone whom a platform sent when there was nothing to do. They were not asked for consent.
NOT_ADMITTED = "not_admitted"
_BY_PSEUDONYM = select(Listener).where(Listener.pseudonym == bindparam("pseudonym"))


def find_by_pseudonym(session: Session, pseudonym: str) -> Listener | None:
    return session.scalar(_BY_PSEUDONYM, {"pseudonym": pseudonym})


def list_by_study_and_browser(session: Session, study_id: int, browser_hash: str) -> Sequence[Listener]:
    """Return the study's listeners from one browser, newest first. Several may share a lab's computer."""
    query = select(Listener).where(Listener.study_id == study_id, Listener.browser_hash == browser_hash)
    return session.scalars(query.order_by(Listener.id.desc())).all()


def list_by_browser(session: Session, browser_hash: str) -> Sequence[Listener]:
    """Return the browser's admitted listeners in every study, newest first."""
    query = select(Listener).where(Listener.browser_hash == browser_hash, Listener.stage != NOT_ADMITTED)
    return session.scalars(query.order_by(Listener.id.desc())).all()


def find_by_worker_id(session: Session, study_id: int, worker_id: str) -> Listener | None:
    return session.scalar(
        select(Listener).where(Listener.study_id == study_id, Listener.worker_id == worker_id)
    )


def find_by_key(session: Session, key: str) -> Listener | None:
    return session.scalar(select(Listener).where(Listener.key == key))


def list_by_study(session: Session, study_id: int) -> Sequence[Listener]:
    return session.scalars(select(Listener).where(Listener.study_id == study_id).order_by(Listener.id)).all()


def read_listener_rows(session: Session, study_id: int) -> tuple[list[str], Sequence[Any]]:
    """Return the column names and rows of the study's listeners. The `key` column is secret."""
    result = session.connection().execute(
        select(
            Listener.pseudonym.label("listener"),
            Listener.stage,
            Listener.excluded,
            Listener.platform,
            Listener.worker_id,
            Listener.submission_id,
            Listener.headphone_failures,
            Listener.consented_at,
            Listener.finished_at,
            Listener.active_at,
            Listener.answered,
            Listener.reported_broken,
            Listener.reviewed,
            Listener.key,
            Listener.profile,
        )
        .where(Listener.study_id == study_id)
        .order_by(Listener.id)
    )
    return list(result.keys()), list(map(tuple, result))


def count_admitted_listeners(session: Session, study_id: int) -> int:
    """Return how many people have begun the study."""
    query = select(func.count()).where(Listener.study_id == study_id, Listener.stage != NOT_ADMITTED)
    return session.execute(query).scalar_one()
