"""Queries on long recordings, their audio blocks and their spans."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Row, delete, func, insert, select
from sqlalchemy.orm import Session

from db.tables import Clip, ClipSpan, Recording, RecordingBlock, StudyRecording


def find_recording_by_hash(session: Session, sha256: str) -> Recording | None:
    return session.scalar(select(Recording).where(Recording.sha256 == sha256))


def add_recording(session: Session, recording: Recording, blocks: Iterable[tuple[int, int, bytes]]) -> None:
    """Insert `recording` and its `blocks`, each of which is (channel, block number, bytes)."""
    session.add(recording)
    session.flush()
    rows = [
        {"recording_id": recording.id, "channel": channel, "number": number, "data": data}
        for channel, number, data in blocks
    ]
    session.execute(insert(RecordingBlock), rows)


def read_blocks(session: Session, recording_id: int, channel: int, numbers: range) -> Sequence[bytes]:
    in_channel = (RecordingBlock.recording_id == recording_id) & (RecordingBlock.channel == channel)
    query = select(RecordingBlock.data).where(
        in_channel, RecordingBlock.number.between(numbers.start, numbers.stop - 1)
    )
    return session.scalars(query.order_by(RecordingBlock.number)).all()


def list_by_corpora(session: Session, corpora: Collection[str]) -> Sequence[Recording]:
    return session.scalars(
        select(Recording).where(Recording.corpus.in_(corpora)).order_by(Recording.name)
    ).all()


def count_by_corpus(session: Session) -> dict[str, int]:
    return {
        name: count
        for name, count in session.execute(select(Recording.corpus, func.count()).group_by(Recording.corpus))
    }


def list_by_study(session: Session, study_id: int) -> Sequence[Recording]:
    query = select(Recording).join(StudyRecording).where(StudyRecording.study_id == study_id)
    return session.scalars(query.order_by(Recording.name, Recording.id)).all()


def list_study_ids(session: Session, recording_id: int) -> Sequence[int]:
    return session.scalars(
        select(StudyRecording.study_id).where(StudyRecording.recording_id == recording_id)
    ).all()


def list_spans(session: Session, recording_id: int) -> Sequence[Row[ClipSpan, Clip]]:
    query = select(ClipSpan, Clip).join(Clip).where(ClipSpan.recording_id == recording_id)
    return session.execute(query.order_by(ClipSpan.start_ms, ClipSpan.end_ms)).all()


def list_overlapping_spans(
    session: Session, recording_id: int, channel: int, start_ms: int, end_ms: int
) -> Sequence[ClipSpan]:
    in_channel = (ClipSpan.recording_id == recording_id) & (ClipSpan.channel == channel)
    return session.scalars(
        select(ClipSpan).where(in_channel, ClipSpan.start_ms < end_ms, ClipSpan.end_ms > start_ms)
    ).all()


def read_span_sources(session: Session) -> dict[int, tuple[ClipSpan, Recording]]:
    """Return the span and the recording of each clip that is a span, by clip id."""
    return {
        span.clip_id: (span, recording)
        for span, recording in session.execute(select(ClipSpan, Recording).join(Recording))
    }


def remove_recording(session: Session, recording_id: int) -> None:
    """Delete a recording and the clips that are its spans."""
    spans = select(ClipSpan.clip_id).where(ClipSpan.recording_id == recording_id)
    session.execute(delete(Clip).where(Clip.id.in_(spans)))
    session.execute(delete(Recording).where(Recording.id == recording_id))
