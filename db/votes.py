"""Queries on listeners' votes."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, bindparam, exists, func, literal_column, select, update
from sqlalchemy.orm import Session

from db.tables import Item, Listener, Vote

# The value is a literal, not a bound parameter, so that queries can use the partial index on votes.
NOT_UNDONE = Vote.status != literal_column("'undone'")
# Every answer runs these queries, and building one takes longer than running it.
_LATEST_VOTE = select(Vote).where(
    Vote.id == select(func.max(Vote.id)).where(Vote.listener_id == bindparam("listener_id")).scalar_subquery()
)
_EFFECTIVE_VOTES = (
    select(Vote.item_id, Vote.status, Vote.answers)
    .join(Listener)
    .where(Vote.item_id.in_(bindparam("item_ids")), Vote.status.in_(["counted", "broken"]))
    .where(~Listener.excluded, Vote.role != "practice")
)


def find_latest_vote(session: Session, listener_id: int) -> Vote | None:
    return session.scalar(_LATEST_VOTE, {"listener_id": listener_id})


def has_vote(session: Session, token: str) -> bool:
    return session.execute(select(exists().where(Vote.token == token))).scalar_one()


def count_listener_answers(session: Session, listener_id: int, roles: Sequence[str]) -> int:
    return session.execute(
        select(func.count()).where(
            Vote.listener_id == listener_id, Vote.role.in_(roles), Vote.status.in_(["counted", "surplus"])
        )
    ).scalar_one()


def list_listener_votes(session: Session, listener_id: int, role: str) -> Sequence[Vote]:
    return session.scalars(
        select(Vote).where(Vote.listener_id == listener_id, Vote.role == role, NOT_UNDONE)
    ).all()


def list_voted_item_ids(session: Session, listener_id: int) -> Sequence[int]:
    query = select(Vote.item_id).where(Vote.listener_id == listener_id, NOT_UNDONE)
    return session.scalars(query.order_by(Vote.item_id)).all()


def find_current_vote(session: Session, listener_id: int, item_id: int) -> Vote | None:
    return session.scalar(
        select(Vote).where(Vote.listener_id == listener_id, Vote.item_id == item_id, NOT_UNDONE)
    )


def read_listener_answers(session: Session, listener_id: int) -> dict[int, dict[str, Any]]:
    """Return the listener's current answers by item id."""
    query = select(Vote.item_id, Vote.answers).where(Vote.listener_id == listener_id, NOT_UNDONE)
    return {item_id: answers for item_id, answers in session.execute(query)}


def has_assisted_vote(session: Session, listener_id: int, item_id: int) -> bool:
    condition = exists().where(Vote.item_id == item_id, Vote.listener_id == listener_id, Vote.assisted)
    return bool(session.scalar(select(condition)))


def list_voter_ids(session: Session, clip_id: int) -> Sequence[int]:
    """Return the listener id of each current vote on a clip, in every study."""
    plays_clip = (Item.clip_id == clip_id) | (Item.other_clip_id == clip_id)
    return session.scalars(select(Vote.listener_id).join(Item).where(plays_clip, NOT_UNDONE)).all()


def undo_votes(session: Session, listener_id: int, role: str) -> None:
    session.execute(
        update(Vote).where(Vote.listener_id == listener_id, Vote.role == role).values(status="undone")
    )


def list_effective_votes(
    session: Session, item_ids: Sequence[int]
) -> Sequence[Row[int, str, dict[str, Any]]]:
    """Return the item id, status and answers of the votes and broken-clip reports on `item_ids`.

    Practice votes and those of excluded listeners are omitted.
    """
    return session.execute(_EFFECTIVE_VOTES, {"item_ids": item_ids}).all()


def has_votes(session: Session, study_id: int) -> bool:
    return bool(
        session.scalar(select(exists().where(Vote.listener_id == Listener.id, Listener.study_id == study_id)))
    )


def read_vote_rows(
    session: Session, study_id: int, questions: Sequence[str], item_ids: Sequence[int] | None = None
) -> tuple[list[str], Sequence[Any]]:
    """Return the column names and rows of the study's votes, oldest first, with a column for each question.

    With `item_ids`, one batch of the study's items, only their votes are read.
    """
    condition = Listener.study_id == study_id if item_ids is None else Vote.item_id.in_(item_ids)
    result = session.connection().execute(
        select(
            Vote.item_id.label("item"),
            Listener.pseudonym.label("listener"),
            Vote.role,
            Vote.status,
            Listener.excluded,
            *(Vote.answers[question].as_string().label(question) for question in questions),
            Vote.assisted,
            Vote.elapsed_s,
            Vote.created_at,
        )
        .join(Listener)
        .where(condition, Vote.role != "tones")
        .order_by(Vote.id)
    )
    # Return the driver's tuples unconverted, since there may be a million.
    with result:
        return list(result.keys()), result.cursor.fetchall()
