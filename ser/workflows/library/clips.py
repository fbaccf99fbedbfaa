"""Storing clips, and reading their audio and embeddings."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
from sqlalchemy.orm import Session

from db import clips
from db.batches import iter_batches
from db.tables import Clip
from ser.array_types import Embedding
from ser.audio.decode import Recording, decode
from ser.audio.encode import to_wav
from ser.corpora.clip_metadata import ClipMetadata
from ser.errors import AudioError, NoSpeechError
from ser.models.clip_embedding import compute_clip_embedding
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.workflows.library.recordings import read_clip_file
from ser.workflows.store.transactions import read_transaction

PLAYBACK_RATE = 44_100
_STORED_DTYPE = "<f2"


@dataclass(frozen=True)
class NewClip:
    """A file that is ready to store. Without an embedding, it can be played but not trained on."""

    data: bytes
    duration_s: float
    embedding: bytes | None


def hash_content(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def compute_stored_embedding(recording: Recording) -> bytes:
    """Return the embedding of a recording with one voice, as little-endian float16 bytes."""
    return compute_clip_embedding(recording, load_pretrained_bundle()).astype(_STORED_DTYPE).tobytes()


def try_compute_embedding(recording: Recording) -> bytes | None:
    """Return `compute_stored_embedding(recording)`, or None if that raises `NoSpeechError`."""
    with suppress(NoSpeechError):
        return compute_stored_embedding(recording)
    return None


def store_clip(
    session: Session, new_clip: NewClip, name: str, corpus: str, metadata: ClipMetadata, *, contributed: bool
) -> Clip:
    """Return the clip with the content of `new_clip`, adding it if it is new. A contributed clip needs approval."""
    sha256 = hash_content(new_clip.data)
    if clip := clips.find_clip_by_hash(session, sha256):
        return clip
    clip = Clip(
        sha256=sha256,
        name=name,
        corpus=corpus,
        contributed=contributed,
        approved=not contributed,
        duration_s=new_clip.duration_s,
        **asdict(metadata),
    )
    clips.add_clip(session, clip, new_clip.data, PRETRAINED_LAYOUT.version, new_clip.embedding)
    return clip


def iter_stored_embeddings(clip_ids: Sequence[int]) -> Iterator[tuple[list[int], Embedding]]:
    """Yield batches of clip ids and their embeddings, shape (clip_count, embedding_size).

    Clips without an embedding are omitted.
    """
    for batch in iter_batches(clip_ids):
        # One long read would keep an erasure from emptying the write-ahead log.
        with read_transaction() as session:
            rows = clips.read_embeddings(session, batch, PRETRAINED_LAYOUT.version)
        if rows:
            matrix = np.array([np.frombuffer(data, _STORED_DTYPE) for _, data in rows], np.float32)
            yield [clip_id for clip_id, _ in rows], matrix


def read_playback_wav(clip_id: int) -> bytes:
    """Return a clip as mono WAV at its original level.

    Every clip gets the same sample rate and no tags, so the file reveals nothing about its source.
    """
    with read_transaction() as session:
        data = read_clip_file(session, clip_id)
    if data is None:
        raise AudioError("This clip has been deleted.")
    channels = decode(data, rate=PLAYBACK_RATE).channels
    return to_wav(np.mean(channels, axis=0, dtype=np.float32), rate=PLAYBACK_RATE)
