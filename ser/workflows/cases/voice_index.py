"""The speaker embeddings of saved calls. They are derived again whenever the speaker head changes."""

import hashlib
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import update
from sqlalchemy.orm import Session

from db import cases
from db.batches import iter_batches
from db.engine import Database
from db.tables import CaseSpeakerEmbedding, CaseVoice
from ser.analysis.comparison import SpeakerSample
from ser.array_types import Float32Array
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.speaker_head import SpeakerHead
from ser.models.voice_vectors import VOICE_VERSION, pack, unpack
from ser.runtime import serialization
from ser.workflows.store.transactions import get_database, read_transaction, write_transaction


def add_voices(session: Session, call_id: int, speakers: Sequence[SpeakerSample], head: SpeakerHead) -> None:
    voices = [
        CaseVoice(
            call_id=call_id,
            speaker=speaker,
            encoder=VOICE_VERSION,
            vector=pack(sample.embedding, PRETRAINED_LAYOUT),
        )
        for speaker, sample in enumerate(speakers)
    ]
    session.add_all(voices)
    cases.insert_rows(session, CaseSpeakerEmbedding, _project_voices(session, voices, head))


def load_voice_index(head: SpeakerHead) -> tuple[list[tuple[int, int]], Float32Array]:
    """Return the call id and speaker of every saved voice, and their profiles under `head`."""
    with read_transaction() as session:
        revision = cases.compute_revision(session)
    return _load_revision(get_database(), revision, head)


def clear_voice_cache() -> None:
    _load_revision.cache_clear()


@lru_cache(maxsize=1)
def _load_revision(
    _store: Database, _revision: Hashable, head: SpeakerHead
) -> tuple[list[tuple[int, int]], Float32Array]:
    digest = _hash_head(head)
    with read_transaction() as session:
        rows = cases.read_speaker_embeddings(session)
    data_by_voice = {(row.call_id, row.speaker): row.embedding for row in rows if row.head_digest == digest}
    for call_ids in iter_batches(sorted({row.call_id for row in rows if row.head_digest != digest})):
        with write_transaction() as session:
            # The calls may have been erased since the read.
            if new_rows := _project_voices(session, cases.read_voices(session, call_ids), head):
                session.execute(update(CaseSpeakerEmbedding), new_rows)
        data_by_voice |= {(row["call_id"], row["speaker"]): row["embedding"] for row in new_rows}
    values = np.frombuffer(b"".join(data_by_voice.values()), "<f2").astype(np.float32)
    return list(data_by_voice), values.reshape(len(data_by_voice), -1 if data_by_voice else 0)


@lru_cache(maxsize=1)
def _hash_head(head: SpeakerHead) -> str:
    return hashlib.sha256(VOICE_VERSION.encode() + serialization.serialize(head)).hexdigest()[:16]


def _project_voices(session: Session, voices: Sequence[CaseVoice], head: SpeakerHead) -> list[dict[str, Any]]:
    """Return the values of a `CaseSpeakerEmbedding` for each of `voices`."""
    call_ids = sorted({voice.call_id for voice in voices})
    analyses = {call_id: result["analyses"] for *_, call_id, result in cases.read_calls(session, call_ids)}
    return [
        {
            "call_id": voice.call_id,
            "speaker": voice.speaker,
            "head_digest": _hash_head(head),
            "embedding": head.build_profiles(
                unpack(voice.vector, voice.encoder, PRETRAINED_LAYOUT)[None],
                analyses[voice.call_id][voice.speaker]["speech_s"],
            )
            .astype("<f2")
            .tobytes(),
        }
        for voice in voices
    ]
