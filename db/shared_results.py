"""Queries on the results that visitors share by link."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from db.tables import SharedResult


def find_unexpired(session: Session, token: str) -> SharedResult | None:
    query = select(SharedResult).where(SharedResult.token == token, SharedResult.expires_at > time.time())
    return session.scalar(query)


def list_by_browser(session: Session, browser_hash: str) -> Sequence[SharedResult]:
    """Return the browser's unexpired results, newest first."""
    query = select(SharedResult).where(
        SharedResult.browser_hash == browser_hash, SharedResult.expires_at > time.time()
    )
    return session.scalars(query.order_by(SharedResult.created_at.desc())).all()


def count_bytes(session: Session) -> int:
    return session.scalar(select(func.sum(SharedResult.byte_count))) or 0


def has_expired_results(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(SharedResult.expires_at <= time.time()))))


def remove_expired(session: Session) -> None:
    session.execute(delete(SharedResult).where(SharedResult.expires_at <= time.time()))


def remove_by_token(session: Session, token: str) -> None:
    session.execute(delete(SharedResult).where(SharedResult.token == token))
