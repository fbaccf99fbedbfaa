"""Queries on saved cases and their search indexes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import Row, bindparam, delete, func, insert, select
from sqlalchemy.orm import Session

from db.batches import iter_batches
from db.tables import (
    Base,
    Case,
    CaseAudio,
    CaseAudioHash,
    CaseCall,
    CaseFingerprint,
    CaseShingle,
    CaseSpeakerEmbedding,
    CaseVoice,
)
from db.text_index import rebuild_text_index

_SHINGLE_QUERY = (
    select(CaseShingle.call_id)
    .where(CaseShingle.hash == bindparam("hash"))
    .order_by(CaseShingle.call_id.desc())
    .limit(bindparam("limit"))
)
_POSTINGS_QUERY = select(CaseAudioHash.hash, CaseAudioHash.call_id, CaseAudioHash.frame).where(
    CaseAudioHash.hash.in_(bindparam("hashes", expanding=True))
)


def insert_rows(session: Session, table: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        session.execute(insert(table), rows)


def count_cases(session: Session) -> int:
    return session.execute(select(func.count()).select_from(Case)).scalar_one()


def list_cases(session: Session, offset: int, limit: int | None) -> Sequence[Case]:
    """Return cases, newest first."""
    return session.scalars(select(Case).order_by(Case.id.desc()).offset(offset).limit(limit)).all()


def list_cases_with_file(session: Session, sha256: str) -> Sequence[Case]:
    return session.scalars(select(Case).join(CaseCall).where(CaseCall.sha256 == sha256).distinct()).all()


def list_call_names(session: Session, case_ids: Sequence[int]) -> Iterable[Row[int, str]]:
    """Yield the case id and the name of each call, in the order in which a case's calls were saved."""
    query = select(CaseCall.case_id, CaseCall.name).order_by(CaseCall.id)
    for batch in iter_batches(case_ids):
        yield from session.execute(query.where(CaseCall.case_id.in_(batch)))


def read_case_calls(session: Session, case_id: int) -> Sequence[Row[int, str, dict[str, Any]]]:
    """Return each call's id, file hash and result."""
    query = select(CaseCall.id, CaseCall.sha256, CaseCall.result).where(CaseCall.case_id == case_id)
    return session.execute(query.order_by(CaseCall.id)).all()


def read_calls(session: Session, call_ids: Sequence[int]) -> Iterable[Row[int, str, int, dict[str, Any]]]:
    """Yield the case's id and title, and the call's id and result, for each of `call_ids` that exists."""
    query = select(Case.id, Case.title, CaseCall.id, CaseCall.result).select_from(CaseCall).join(Case)
    for batch in iter_batches(call_ids):
        yield from session.execute(query.where(CaseCall.id.in_(batch)))


def read_playback(session: Session, call_id: int) -> bytes | None:
    return session.scalar(select(CaseAudio.playback).where(CaseAudio.call_id == call_id))


def read_original(session: Session, call_id: int) -> Row[str, bytes] | None:
    """Return the name and the bytes of the call's file."""
    query = select(CaseCall.name, CaseAudio.original).join(CaseAudio).where(CaseCall.id == call_id)
    return session.execute(query).one_or_none()


def remove_cases(session: Session, keys: Collection[tuple[int, float]]) -> None:
    """Delete the cases with these ids and creation times. In a copy of another store, an id alone may be another's."""
    for case_id, created_at in keys:
        session.execute(delete(Case).where(Case.id == case_id, Case.created_at == created_at))
    rebuild_text_index(session.connection())


def compute_revision(session: Session) -> tuple[int, int, float]:
    """Return a value that changes when a case is saved or deleted, or another store is restored."""
    newest = session.execute(select(Case.id, Case.created_at).order_by(Case.id.desc()).limit(1)).first()
    return (count_cases(session), newest.id, newest.created_at) if newest else (0, 0, 0)


def find_postings(session: Session, hashes: Sequence[int]) -> list[tuple[int, int, int]]:
    """Return the hash, call id and frame of each occurrence of the audio `hashes`."""
    connection = session.connection()
    return [
        (value, call_id, frame)
        for batch in iter_batches(hashes)
        for value, call_id, frame in connection.execute(_POSTINGS_QUERY, {"hashes": batch})
    ]


def read_fingerprint_detail(session: Session, call_id: int) -> bytes:
    return session.execute(
        select(CaseFingerprint.detail).where(CaseFingerprint.call_id == call_id)
    ).scalar_one()


def count_shingle_hits(session: Session, hashes: Iterable[int], limit: int) -> Counter[int]:
    """Return how many of `hashes` each call has. Each hash counts only for the newest `limit` calls with it."""
    connection = session.connection()
    return Counter(
        call_id
        for value in hashes
        for call_id in connection.scalars(_SHINGLE_QUERY, {"hash": value, "limit": limit})
    )


def read_speaker_embeddings(session: Session) -> Sequence[Row[int, int, str, bytes]]:
    """Return the call id, speaker, head digest and embedding of every voice."""
    table = CaseSpeakerEmbedding
    query = select(table.call_id, table.speaker, table.head_digest, table.embedding)
    return session.execute(query.order_by(table.call_id.desc(), table.speaker)).all()


def read_voices(session: Session, call_ids: Sequence[int]) -> Sequence[CaseVoice]:
    return session.scalars(select(CaseVoice).where(CaseVoice.call_id.in_(call_ids))).all()
