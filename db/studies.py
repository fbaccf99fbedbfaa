"""Queries on studies and their items."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, delete, func, insert, select, union
from sqlalchemy.orm import Session, aliased

from db.batches import iter_batches
from db.tables import Clip, ClipSpan, Item, Study

_ITEMS_BY_ID = select(Item).where(Item.id.in_(bindparam("ids")))


def find_by_slug(session: Session, slug: str) -> Study | None:
    return session.scalar(select(Study).where(Study.slug == slug))


def list_studies(session: Session) -> Sequence[Study]:
    return session.scalars(select(Study).order_by(Study.id.desc())).all()


def remove_study(session: Session, study_id: int) -> None:
    session.execute(delete(Study).where(Study.id == study_id))


def add_items(session: Session, items: Sequence[dict[str, Any]]) -> None:
    if items:
        session.execute(insert(Item), items)


def list_item_ids(session: Session, study_id: int) -> Sequence[int]:
    return session.scalars(select(Item.id).where(Item.study_id == study_id).order_by(Item.id)).all()


def read_clip_ids(session: Session, study_id: int) -> set[int | None]:
    return set(session.scalars(select(Item.clip_id).where(Item.study_id == study_id)))


def find_item(session: Session, study_id: int, clip_id: int) -> Item | None:
    return session.scalar(select(Item).where(Item.study_id == study_id, Item.clip_id == clip_id))


def list_clip_items(session: Session, clip_id: int) -> Sequence[Item]:
    """Return the items of a clip in every study."""
    return session.scalars(select(Item).where(Item.clip_id == clip_id)).all()


def list_gold_and_practice_items(session: Session, clip_id: int) -> Sequence[Item]:
    """Return the gold and practice items that play a clip."""
    plays_clip = (Item.clip_id == clip_id) | (Item.other_clip_id == clip_id)
    return session.scalars(select(Item).where(plays_clip, Item.role != "clip")).all()


def read_study_ids(session: Session, clip_ids: Sequence[int]) -> set[int]:
    """Return the ids of the studies that have an item of any clip in the batch `clip_ids`."""
    return set(session.scalars(select(Item.study_id).where(Item.clip_id.in_(clip_ids))))


def _build_item_condition(study_id: int, clip_ids: Sequence[int] | None) -> ColumnElement[bool]:
    is_in_study = Item.study_id == study_id
    return is_in_study if clip_ids is None else is_in_study & Item.clip_id.in_(clip_ids)


def read_clip_rows(
    session: Session, study_id: int, columns: Sequence[str], clip_ids: Sequence[int] | None = None
) -> Sequence[Any]:
    """Return the id and the `columns` of each clip that the study plays, or that its items of `clip_ids` play."""
    condition = _build_item_condition(study_id, clip_ids)
    played_clip_ids = union(
        *(select(column).where(condition) for column in (Item.clip_id, Item.other_clip_id))
    )
    query = select(Clip.id, *(getattr(Clip, name) for name in columns)).where(Clip.id.in_(played_clip_ids))
    return session.connection().execute(query).all()


def summarize_roles(session: Session, study_id: int) -> dict[str, tuple[int, float]]:
    """Return, by role, the number of items and their mean duration in seconds."""
    query = select(Item.role, func.count(), func.avg(Item.duration_s)).where(Item.study_id == study_id)
    return {role: (count, mean_s) for role, count, mean_s in session.execute(query.group_by(Item.role))}


def list_clips_with_spans(
    session: Session, study_id: int, *, recording_id: int | None = None, clip_id: int | None = None
) -> Sequence[Row[int, Clip, ClipSpan]]:
    """Return each item's id, its clip, and its span or None, ordered by start time."""
    query = select(Item.id, Clip, ClipSpan).join(Clip, Item.clip_id == Clip.id).outerjoin(ClipSpan)
    filters = {ClipSpan.recording_id: recording_id, Clip.id: clip_id, Item.study_id: study_id}
    query = query.where(*(column == value for column, value in filters.items() if value is not None))
    return session.execute(query.order_by(ClipSpan.start_ms)).all()


def iter_item_batches(session: Session, row_ids: Sequence[int]) -> Iterator[Sequence[Item]]:
    for batch in iter_batches(row_ids):
        yield session.scalars(_ITEMS_BY_ID, {"ids": batch}).all()


def count_items(session: Session, study_id: int, role: str, limit: int | None = None) -> int:
    rows = select(Item.id).where(Item.study_id == study_id, Item.role == role).limit(limit).subquery()
    return session.execute(select(func.count()).select_from(rows)).scalar_one()


def sample_items(session: Session, study_id: int, role: str, limit: int) -> Sequence[Item]:
    query = select(Item).where(Item.study_id == study_id, Item.role == role).order_by(Item.shuffle)
    return session.scalars(query.limit(limit)).all()


def sample_finished_items(session: Session, study_id: int, limit: int) -> Sequence[Row[int, dict[str, Any]]]:
    """Return the id and the model's predictions of up to `limit` random items that need no more votes."""
    query = select(Item.id, Item.model).where(
        Item.study_id == study_id, Item.role == "clip", Item.needed == 0
    )
    return session.execute(query.order_by(Item.shuffle).limit(limit)).all()


def read_progress_counts(session: Session, study_id: int) -> Row[int, int, int, int]:
    """Return the study's numbers of clips, complete clips, votes cast and votes still needed."""
    return session.execute(
        select(
            func.count(),
            func.count().filter(Item.needed == 0),
            func.coalesce(func.sum(Item.votes), 0),
            func.coalesce(func.sum(Item.needed), 0),
        ).where(Item.study_id == study_id, Item.role == "clip")
    ).one()


def read_item_rows(
    session: Session, study_id: int, clip_ids: Sequence[int] | None = None
) -> tuple[list[str], Sequence[Any]]:
    """Return the column names and rows of the items that play clips, or only `clip_ids`, with the clips' names."""
    other_clip = aliased(Clip)
    result = session.connection().execute(
        select(
            Item.id.label("item"),
            Item.role,
            Item.clip_id,
            Item.other_clip_id,
            Clip.corpus,
            Clip.name.label("clip"),
            other_clip.name.label("other_clip"),
            Item.known,
            Item.model,
            Item.settled,
            Item.needed,
        )
        .join(Clip, Item.clip_id == Clip.id)
        .outerjoin(other_clip, Item.other_clip_id == other_clip.id)
        .where(_build_item_condition(study_id, clip_ids))
        .order_by(Item.id)
    )
    return list(result.keys()), list(map(tuple, result))
