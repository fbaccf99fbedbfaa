"""The documents that an annotator sees and plays.

A document is a long recording with its spans, or a whole clip that is its only span. Nothing here reveals a clip's
ground-truth label, its file name or another person's answers.
"""

from pathlib import PurePosixPath
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from db import recordings, studies, votes
from db.tables import ClipSpan, StudyRecording
from ser.array_types import Waveform
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.audio.spans import Span
from ser.crowd.questions import StudyError
from ser.workflows.annotation.projects import Annotator
from ser.workflows.library import recordings as recording_store
from ser.workflows.library.clips import iter_stored_embeddings
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.store.transactions import read_transaction

SHARED_FIELDS = ("speaker", "transcript", "note")
MAX_PLAYBACK_S = 120


class DocumentNotFoundError(StudyError):
    def __init__(self) -> None:
        super().__init__("This recording is no longer in the project.")


def list_documents(annotator: Annotator, document_key: str | None = None) -> list[dict[str, Any]]:
    """Return the project's documents in the editor's JSON format, or only the one with `document_key`.

    A region's "place" is its bounds: the channel, and the start and end in milliseconds.
    """
    with read_transaction() as session:
        sources = {source.id: source for source in recordings.list_by_study(session, annotator.study.id)}
        documents_by_key: dict[str, dict[str, Any]] = {
            f"r{source.id}": {
                "name": PurePosixPath(source.name).name,
                "seconds": source.duration_s,
                "channels": source.channels,
                "regions": [],
                # The initial texts of a new span.
                "defaults": {name: source.imported.get(name, "") for name in SHARED_FIELDS},
            }
            for source in sources.values()
            if document_key in (None, f"r{source.id}")
        }
        answers = votes.read_listener_answers(session, annotator.id)
        filters = {}
        if document_key:
            is_recording, row_id = parse_document_key(document_key)
            filters["recording_id" if is_recording else "clip_id"] = row_id
        for item_id, clip, span in studies.list_clips_with_spans(session, annotator.study.id, **filters):
            region = {"clip": clip.id, "answers": answers.get(item_id, {}), "speaker": clip.speaker or ""}
            region |= {name: clip.extra.get(name, "") for name in SHARED_FIELDS[1:]}
            if span and span.recording_id in sources:
                documents_by_key[f"r{span.recording_id}"]["regions"].append(
                    region | {"place": get_bounds(span)}
                )
            else:
                documents_by_key[f"c{clip.id}"] = {
                    "name": f"Clip {clip.id}",
                    "seconds": clip.duration_s,
                    "channels": [0],
                    "regions": [region | {"place": [0, 0, round(1000 * clip.duration_s)]}],
                }

    def compute_sort_key(key: str) -> int:
        # Recordings come first. Clips are shuffled, since a corpus is often stored class by class.
        is_recording, row_id = parse_document_key(key)
        return 0 if is_recording else hash((annotator.id, row_id)) % 2**31 + 1

    return [{"key": key} | documents_by_key[key] for key in sorted(documents_by_key, key=compute_sort_key)]


def get_bounds(span: ClipSpan) -> list[int]:
    """Return [channel, start in milliseconds, end in milliseconds]."""
    return [span.channel, span.start_ms, span.end_ms]


def parse_document_key(key: str) -> tuple[bool, int]:
    """Return whether the document `key` is a recording, and the id of that recording or clip."""
    return key[0] == "r", int(key[1:])


def _is_in_project(session: Session, annotator: Annotator, key: str) -> bool:
    is_recording, row_id = parse_document_key(key)
    if is_recording:
        return session.get(StudyRecording, (annotator.study.id, row_id)) is not None
    return studies.find_item(session, annotator.study.id, row_id) is not None


def has_document(annotator: Annotator, key: str) -> bool:
    """Return whether the document `key` is still in the annotator's project."""
    with read_transaction() as session:
        return _is_in_project(session, annotator, key)


def check_access(session: Session, annotator: Annotator, key: str) -> None:
    if not _is_in_project(session, annotator, key):
        raise DocumentNotFoundError


def suggest_emotions(annotator: Annotator) -> dict[int, tuple[str, float]]:
    """Return, by clip id, the active model's most probable emotion among the project's, and its probability."""
    questions = annotator.study.design.list_questions()
    options = next((list(question.options) for question in questions if question.key == "emotion"), [])
    head = load_active_bundle().heads.emotion
    emotions = [name for name in options if name in head.classes]
    with read_transaction() as session:
        clip_ids = (
            sorted(filter(None, studies.read_clip_ids(session, annotator.study.id))) if emotions else []
        )
    class_indices = [head.classes.index(emotion) for emotion in emotions]
    predictions = {}
    for batch_ids, embeddings in iter_stored_embeddings(clip_ids):
        probabilities = head.predict_probabilities(embeddings)[:, class_indices]
        for clip_id, row in zip(batch_ids, probabilities, strict=True):
            predictions[clip_id] = (emotions[row.argmax()], round(float(row.max()), 2))
    return predictions


def _read_waveform(session: Session, key: str, channel: int, span: Span | None) -> Waveform:
    is_recording, row_id = parse_document_key(key)
    if is_recording and span:
        waveform = recording_store.read_span_waveform(session, row_id, channel, span)
    else:
        channels = decode(recording_store.read_clip_file(session, row_id) or b"").channels
        mono = np.stack(channels, dtype=np.float32).mean(axis=0)
        waveform = span.slice_waveform(mono) if span else mono
    if not len(waveform):
        raise StudyError("The recording has no sound there.")
    return waveform


def read_span_wav(annotator: Annotator, key: str, channel: int, span: Span) -> bytes:
    return to_wav(read_span_waveform(annotator, key, channel, span))


def read_span_waveform(annotator: Annotator, key: str, channel: int, span: Span) -> Waveform:
    """Return up to `MAX_PLAYBACK_S` of `span`."""
    with read_transaction() as session:
        check_access(session, annotator, key)
        limited_span = Span(span.start_s, min(span.end_s, span.start_s + MAX_PLAYBACK_S))
        return _read_waveform(session, key, channel, limited_span)


def read_document_image(annotator: Annotator, key: str, channel: int, block: int | None) -> bytes:
    """Return the image of one `block` of a channel, or the channel's overview if `block` is None."""
    with read_transaction() as session:
        check_access(session, annotator, key)
        is_recording, row_id = parse_document_key(key)
        if block is not None:
            span = Span(block * recording_store.BLOCK_S, (block + 1) * recording_store.BLOCK_S)
            return recording_store.render_block_image(_read_waveform(session, key, channel, span))
        if not is_recording:
            return recording_store.render_overview_image(_read_waveform(session, key, channel, None))
        for data in recordings.read_blocks(
            session, row_id, channel, range(recording_store.OVERVIEW_BLOCK, 0)
        ):
            return data
    raise StudyError("The recording has no such channel.")
