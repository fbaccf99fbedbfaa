"""Queries that lease items to listeners. Each reads a few index entries, however large the study is."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import Row, Select, bindparam, delete, exists, func, literal_column, select
from sqlalchemy.orm import Session

from db.tables import Item, Lease, Listener, Vote
from db.votes import NOT_UNDONE

# A partial index is used only if the query states its condition as a literal.
_NEEDS_VOTES = Item.needed > literal_column("0")
_ACTIVE_LEASE_COUNT = select(func.count()).select_from(Lease).where(Lease.expires_at > bindparam("now"))
_HAS_CAPACITY = Item.needed > _ACTIVE_LEASE_COUNT.where(Lease.item_id == Item.id).scalar_subquery()
# Every answer runs these queries, and building one takes longer than running it.
_LISTENER_LEASES = (
    select(Lease, Item)
    .join(Item)
    .where(Lease.listener_id == bindparam("listener_id"))
    .order_by(Lease.position)
)
_UNANSWERED_ITEM = (
    select(Item)
    .where(
        Item.study_id == bindparam("study_id"),
        Item.role == bindparam("role"),
        _NEEDS_VOTES,
        ~exists().where(Vote.listener_id == bindparam("listener_id"), Vote.item_id == Item.id, NOT_UNDONE),
    )
    .limit(1)
)


def list_listener_leases(session: Session, listener_id: int) -> Sequence[Row[Lease, Item]]:
    return session.execute(_LISTENER_LEASES, {"listener_id": listener_id}).all()


def count_active_leases(session: Session, item_id: int, now: float) -> int:
    return session.execute(_ACTIVE_LEASE_COUNT.where(Lease.item_id == item_id), {"now": now}).scalar_one()


def find_next_item(
    session: Session, listener: Listener, role: str, now: float, *, most_votes_first: bool = False
) -> Item | None:
    """Return a random item with spare capacity that `listener` has neither answered nor leased.

    It is one with the fewest votes or, if `most_votes_first`, with the most.
    """
    query = _build_next_item_query(role, most_votes_first)
    return session.scalar(query, _build_parameters(listener, role) | {"now": now})


def has_unanswered_items(session: Session, listener: Listener, role: str) -> bool:
    """Return whether an item still needs a vote from `listener`, even if it is leased to others."""
    return session.scalar(_UNANSWERED_ITEM, _build_parameters(listener, role)) is not None


def has_incomplete_items(session: Session, study_id: int) -> bool:
    return bool(
        session.scalar(select(exists().where(Item.study_id == study_id, Item.role == "clip", _NEEDS_VOTES)))
    )


def has_available_items(session: Session, study_id: int, now: float) -> bool:
    """Return whether a clip needs more votes than it has active leases."""
    query = select(Item.id).where(Item.study_id == study_id, Item.role == "clip", _NEEDS_VOTES, _HAS_CAPACITY)
    return session.scalar(query.limit(1), {"now": now}) is not None


def release_leases(session: Session, listener_id: int) -> None:
    session.execute(delete(Lease).where(Lease.listener_id == listener_id))


@cache
def _build_next_item_query(role: str, most_votes_first: bool) -> Select[Item]:
    query = _UNANSWERED_ITEM.where(
        ~exists().where(Lease.item_id == Item.id, Lease.listener_id == bindparam("listener_id"))
    )
    if role == "clip":
        query = query.where(_HAS_CAPACITY)
    order = (Item.votes.desc(), Item.shuffle.desc()) if most_votes_first else (Item.votes, Item.shuffle)
    return query.order_by(*order)


def _build_parameters(listener: Listener, role: str) -> dict[str, int | str]:
    return {"study_id": listener.study_id, "listener_id": listener.id, "role": role}
