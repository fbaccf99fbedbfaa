"""Withdrawal records: SHA-256 digests that identify withdrawn rows in any copy of the store.

Each digest is computed from random values or row metadata, never from audio, a name, a worker id or a browser.
"""

import hashlib
from collections.abc import Iterable, Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from db.tables import (
    Contribution,
    DeletionLink,
    FormerListener,
    Item,
    Listener,
    Study,
    Vote,
    WithdrawalRecord,
)


def hash_listener(listener: Listener) -> str:
    return _hash_text(f"listener {listener.pseudonym} {listener.seed}")


def hash_private_link(key: str) -> str:
    return _hash_text(f"private link {key}")


def hash_deletion_link(token_hash: str) -> str:
    return _hash_text(f"deletion link {token_hash}")


def hash_contribution(contribution: Contribution) -> set[str]:
    """Return the digest of the row, and that of its deletion link if it has one. Either marks it as withdrawn."""
    digests = {_hash_text(f"contribution {contribution.id} {contribution.created_at!r}")}
    if contribution.token_hash:
        digests.add(hash_deletion_link(contribution.token_hash))
    return digests


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read_digests(session: Session) -> set[str]:
    return set(session.scalars(select(WithdrawalRecord.digest)))


def has_digest(session: Session, digest: str) -> bool:
    return session.get(WithdrawalRecord, digest) is not None


def add_digests(session: Session, digests: Iterable[str]) -> None:
    for digest in digests:
        session.merge(WithdrawalRecord(digest=digest))


def remove_digest(session: Session, digest: str) -> None:
    session.execute(delete(WithdrawalRecord).where(WithdrawalRecord.digest == digest))


def read_link_hashes(session: Session) -> set[str]:
    return set(session.scalars(select(DeletionLink.token_hash)))


def list_listeners(session: Session) -> Sequence[Listener]:
    return session.scalars(select(Listener)).all()


def list_former_listeners(session: Session, slug: str) -> Sequence[FormerListener]:
    return session.scalars(select(FormerListener).join(Study).where(Study.slug == slug)).all()


def list_contributions(session: Session) -> Sequence[Contribution]:
    return session.scalars(select(Contribution)).all()


def list_voted_clip_ids(session: Session, listener_id: int) -> Sequence[int | None]:
    """Include undone votes, since a model version may have been trained before they were undone."""
    return session.scalars(select(Item.clip_id).join(Vote).where(Vote.listener_id == listener_id)).all()
