"""Queries on clips and their audio, embeddings and contributions."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Row, Select, Text, cast, delete, exists, func, select, update
from sqlalchemy.orm import Session

from db.batches import iter_batches
from db.experiments import attach_features
from db.tables import Audio, Clip, ClipEmbedding, Contribution


def find_clip_by_hash(session: Session, sha256: str) -> Clip | None:
    return session.scalar(select(Clip).where(Clip.sha256 == sha256))


def add_clip(session: Session, clip: Clip, audio: bytes, encoder: str, embedding: bytes | None) -> None:
    session.add(clip)
    session.flush()
    attach_features(session, clip.id, clip.sha256)
    session.add(Audio(clip_id=clip.id, data=audio))
    if embedding is not None:
        session.add(ClipEmbedding(clip_id=clip.id, encoder=encoder, data=embedding))


def read_audio(session: Session, clip_id: int) -> bytes | None:
    return session.scalar(select(Audio.data).where(Audio.clip_id == clip_id))


def read_audio_batch(session: Session, clip_ids: Sequence[int]) -> dict[int, bytes]:
    """Return the files of one batch of clips by clip id. Spans have no file and are omitted."""
    return dict(session.execute(select(Audio.clip_id, Audio.data).where(Audio.clip_id.in_(clip_ids))).all())


def read_embeddings(session: Session, clip_ids: Sequence[int], encoder: str) -> Sequence[Row[int, bytes]]:
    """Return (clip id, embedding) for the clips in one batch that have an embedding from `encoder`."""
    query = select(ClipEmbedding.clip_id, ClipEmbedding.data).where(
        ClipEmbedding.encoder == encoder, ClipEmbedding.clip_id.in_(clip_ids)
    )
    return session.execute(query.order_by(ClipEmbedding.clip_id)).all()


def count_embeddings(session: Session, encoder: str) -> tuple[int, int]:
    """Return the number of embeddings from `encoder`, and the total number."""
    current_count, total_count = session.execute(
        select(func.count().filter(ClipEmbedding.encoder == encoder), func.count())
    ).one()
    return current_count, total_count


def list_outdated_hashes(session: Session, encoder: str) -> Sequence[str]:
    """Return the hashes of the clips that have an embedding from an encoder other than `encoder`."""
    query = select(Clip.sha256).join(ClipEmbedding).where(ClipEmbedding.encoder != encoder)
    return session.scalars(query.order_by(Clip.id)).all()


def replace_embedding(session: Session, sha256: str, encoder: str, embedding: bytes | None) -> None:
    """Replace the embedding of the clip with hash `sha256`, or delete it if `embedding` is None.

    The clip is looked up by hash, since it may have been deleted, or a restore may have reassigned its id.
    """
    if clip := find_clip_by_hash(session, sha256):
        session.execute(delete(ClipEmbedding).where(ClipEmbedding.clip_id == clip.id))
        if embedding is not None:
            session.add(ClipEmbedding(clip_id=clip.id, encoder=encoder, data=embedding))


def iter_clips(session: Session, clip_ids: Sequence[int]) -> Iterator[Clip]:
    for batch in iter_batches(clip_ids):
        yield from session.scalars(select(Clip).where(Clip.id.in_(batch)))


def list_approved_clips(session: Session, corpora: Collection[str] | None = None) -> Sequence[Clip]:
    query = select(Clip).where(Clip.approved).order_by(Clip.id)
    return session.scalars(query if corpora is None else query.where(Clip.corpus.in_(corpora))).all()


def read_clip_rows(session: Session) -> tuple[list[str], Sequence[Any]]:
    """Return the column names and rows of all clips, without the cost of building ORM objects."""
    columns = [
        column
        for column in Clip.__table__.columns
        if column.name not in ("created_at", "labelled_at", "extra", "imported")
    ]
    result = session.connection().execute(select(*columns).order_by(Clip.id))
    return list(result.keys()), result.all()


def read_clip_columns(session: Session, names: Sequence[str], corpora: Collection[str] = ()) -> Sequence[Any]:
    """Return the columns `names` of the clips in `corpora` (default: all clips), in order of id."""
    query = select(*(Clip.__table__.columns[name] for name in names)).order_by(Clip.id)
    return session.connection().execute(_filter_by_corpora(query, corpora)).all()


def count_clips(session: Session, corpora: Collection[str] = ()) -> int:
    return session.execute(_filter_by_corpora(select(func.count()).select_from(Clip), corpora)).scalar_one()


def list_newest_clip_ids(
    session: Session, corpora: Collection[str], indices: range, max_id: int | None = None
) -> Sequence[int]:
    """Return the ids at `indices` among the clips in `corpora` (or all clips), newest first from `max_id`."""
    query = _filter_by_corpora(select(Clip.id), corpora).order_by(Clip.id.desc())
    if max_id is not None:
        query = query.where(Clip.id <= max_id)
    return session.connection().scalars(query.offset(indices.start).limit(len(indices))).all()


def _filter_by_corpora[Query: Select[Any]](query: Query, corpora: Collection[str]) -> Query:
    return query.where(Clip.corpus.in_(corpora)) if corpora else query


def read_extra_column(session: Session, column: str) -> dict[int, str]:
    """Return the value in the `extra` column `column` of each clip that has one, by clip id."""
    # PostgreSQL's JSON operators reject a document in which any value holds a null character.
    query = select(Clip.id, Clip.extra).where(cast(Clip.extra, Text).contains(f'"{column}"'))
    return {
        clip_id: extra[column] for clip_id, extra in session.connection().execute(query) if extra.get(column)
    }


def read_extra_columns(session: Session) -> Sequence[Row[int, dict[str, Any]]]:
    """Return the id and the `extra` columns of each approved clip."""
    return session.connection().execute(select(Clip.id, Clip.extra).where(Clip.approved)).all()


def list_clip_ids(session: Session, encoder: str | None = None) -> Sequence[int]:
    """Return the ids of all clips or, with `encoder`, of those that have an embedding from it."""
    query = (
        select(ClipEmbedding.clip_id).where(ClipEmbedding.encoder == encoder) if encoder else select(Clip.id)
    )
    return session.connection().scalars(query).all()


def list_published_clips(session: Session) -> Sequence[Clip]:
    return session.scalars(select(Clip).where(Clip.published).order_by(Clip.id)).all()


def list_visitor_labels(session: Session) -> Sequence[Any]:
    """Return the distinct (clip id, emotion) pairs that visitors contributed."""
    query = select(Contribution.clip_id, Contribution.emotion).where(Contribution.token_hash.is_not(None))
    return session.execute(query.distinct()).all()


def list_pending_clips(session: Session, limit: int | None = None) -> Sequence[Clip]:
    return session.scalars(select(Clip).where(~Clip.approved).order_by(Clip.id).limit(limit)).all()


def count_pending_clips(session: Session) -> int:
    return session.execute(select(func.count()).where(~Clip.approved)).scalar_one()


def summarize_corpora(session: Session) -> Sequence[Row[str, int, int, int, float]]:
    """Return (name, clip count, emotion label count, speaker count, seconds) of each corpus's approved clips."""
    return session.execute(
        select(
            Clip.corpus,
            func.count(),
            func.count(Clip.emotion),
            func.count(Clip.speaker.distinct()),
            func.sum(Clip.duration_s),
        )
        .where(Clip.approved)
        .group_by(Clip.corpus)
        .order_by(Clip.corpus)
    ).all()


def iter_corpus_names(session: Session) -> Iterator[str]:
    """Yield the name of each corpus with an approved clip. DISTINCT would read every clip, instead of one per name."""
    # `approved = true` could make the database use that column's index, and then sort all clips.
    query = select(Clip.corpus).where(Clip.approved.is_not(False)).order_by(Clip.corpus).limit(1)
    name = session.scalar(query)
    while name is not None:
        yield name
        name = session.scalar(query.where(Clip.corpus > name))


def has_corpus_clips(session: Session, corpus: str) -> bool:
    return bool(session.scalar(select(exists().where(Clip.corpus == corpus))))


def rename_corpus(session: Session, old_name: str, new_name: str) -> None:
    session.execute(update(Clip).where(Clip.corpus == old_name).values(corpus=new_name))


def remove_clips(session: Session, clip_ids: Sequence[int]) -> None:
    for batch in iter_batches(clip_ids):
        session.execute(delete(Clip).where(Clip.id.in_(batch)))


def remove_by_hash(session: Session, hashes: Sequence[str]) -> None:
    for batch in iter_batches(hashes):
        session.execute(delete(Clip).where(Clip.sha256.in_(batch)))


def list_corpus_hashes(session: Session, corpus: str) -> Sequence[str]:
    return session.scalars(select(Clip.sha256).where(Clip.corpus == corpus)).all()


def find_contribution(session: Session, token_hash: str) -> Contribution | None:
    return session.scalar(select(Contribution).where(Contribution.token_hash == token_hash))


def list_clip_contributions(session: Session, clip_id: int) -> Sequence[Contribution]:
    query = select(Contribution).where(Contribution.clip_id == clip_id).order_by(Contribution.id)
    return session.scalars(query).all()


def list_listener_contributions(session: Session, listener_id: int) -> Sequence[Contribution]:
    return session.scalars(select(Contribution).where(Contribution.listener_id == listener_id)).all()


def list_browser_contributions(session: Session, browser_hash: str) -> Sequence[Row[Contribution, Clip]]:
    query = select(Contribution, Clip).join(Clip).where(Contribution.browser_hash == browser_hash)
    return session.execute(query.order_by(Contribution.id.desc())).all()


def remove_contribution(session: Session, contribution: Contribution) -> None:
    """Delete `contribution` and its clip, even if others contributed the same clip. An imported clip stays."""
    session.execute(delete(Contribution).where(Contribution.id == contribution.id))
    session.execute(delete(Clip).where(Clip.id == contribution.clip_id, Clip.contributed))


def mark_relabelled(session: Session, *, clip_id: int | None = None, emotions: Collection[str] = ()) -> None:
    """Update `labelled_at` after a change to clips' training labels that does not change their rows."""
    condition = (Clip.id == clip_id) | Clip.emotion.in_(emotions)
    session.execute(update(Clip).where(condition).values(labelled_at=time.time()))
