"""Queries on enrolled speakers."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from db.tables import EnrolledSpeaker


def find_speaker(session: Session, name: str) -> EnrolledSpeaker | None:
    return session.scalar(select(EnrolledSpeaker).where(EnrolledSpeaker.name == name))


def list_speakers(session: Session) -> Sequence[EnrolledSpeaker]:
    return session.scalars(select(EnrolledSpeaker).order_by(EnrolledSpeaker.name)).all()


def read_embeddings(session: Session) -> Sequence[Any]:
    """Return the name, embedding, encoder version and speech duration of each speaker."""
    return session.execute(
        select(
            EnrolledSpeaker.name, EnrolledSpeaker.vector, EnrolledSpeaker.encoder, EnrolledSpeaker.speech_s
        )
    ).all()


def compute_revision(session: Session) -> tuple[int, float]:
    """Return a value that changes with every enrolment and deletion.

    The sum of ids does so because rows are never updated and ids are never reused. The sum of `speech_s`
    distinguishes a restored store from the one that it replaced.
    """
    sums = select(func.sum(EnrolledSpeaker.id), func.sum(EnrolledSpeaker.speech_s))
    id_sum, speech_s = session.execute(sums).one()
    return id_sum or 0, speech_s or 0.0


def remove_speaker(session: Session, name: str) -> None:
    session.execute(delete(EnrolledSpeaker).where(EnrolledSpeaker.name == name))
