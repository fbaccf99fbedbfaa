"""Enrolled speakers. Only this module stores speaker embeddings, and it stores no audio."""

import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from db import speakers
from db.engine import Database
from db.tables import EnrolledSpeaker
from ser.analysis.comparison import Ranking, SpeakerSample, rank_enrolled_speakers
from ser.analysis.conditions import WHISPER_CONDITION
from ser.errors import EarmarkError
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.speaker_head import SpeakerHead, SpeakerProfiles
from ser.models.thresholds import DecisionThresholds
from ser.models.voice_vectors import VOICE_VERSION, pack, unpack
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.store.transactions import (
    erase_from_safety_copies,
    erase_transaction,
    get_database,
    read_transaction,
)

NOBODY_ENROLLED_MESSAGE = "Nobody is enrolled yet. Enrol a speaker first."
_MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class Enrolment:
    name: str
    clip_count: int
    speech_s: float


def validate_name(name: str) -> str:
    """Return `name` with its whitespace collapsed. Raises `EarmarkError` if it cannot be stored."""
    name = " ".join(name.split())
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise EarmarkError(
            f"Give the speaker a name of up to {_MAX_NAME_LENGTH} characters, got {len(name)}."
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise EarmarkError(f"A speaker's name cannot have control characters or invalid bytes, got {name!r}.")
    return name


def enrol_speaker(name: str, clips: Sequence[SpeakerSample]) -> Enrolment:
    """Store the mean embedding of `clips`, weighted by speech duration, under `name`.

    An earlier enrolment of that name is included in the mean.
    """
    name = validate_name(name)
    if not clips:
        raise EarmarkError("Give at least one clip of the speaker.")
    for clip in clips:
        if WHISPER_CONDITION in clip.summary.conditions:
            raise EarmarkError(f"{clip.summary.file} is whispered. Enrol a speaker in their normal voice.")
    embeddings = [clip.embedding for clip in clips]
    weights = [clip.summary.speech_s for clip in clips]
    clip_count = len(clips)
    with erase_transaction() as session:
        if existing := speakers.find_speaker(session, name):
            embeddings.append(unpack(existing.vector, existing.encoder, PRETRAINED_LAYOUT))
            weights.append(existing.speech_s)
            clip_count += existing.clips
        if sum(weights) < DecisionThresholds.min_verdict_speech_s:
            raise EarmarkError(
                f"Enrolling needs {DecisionThresholds.min_verdict_speech_s:g} s of speech or more, "
                f"got {sum(weights):.1f} s. Ten seconds work better."
            )
        speakers.remove_speaker(session, name)
        packed_embedding = pack(np.average(embeddings, 0, weights), PRETRAINED_LAYOUT)
        session.add(
            EnrolledSpeaker(
                name=name,
                clips=clip_count,
                speech_s=sum(weights),
                encoder=VOICE_VERSION,
                vector=packed_embedding,
            )
        )
    return Enrolment(name, clip_count, sum(weights))


def list_enrolments() -> list[Enrolment]:
    with read_transaction() as session:
        return [Enrolment(row.name, row.clips, row.speech_s) for row in speakers.list_speakers(session)]


def delete_speaker(name: str) -> None:
    with erase_transaction() as session:
        speakers.remove_speaker(session, name)
        erase_from_safety_copies(session, partial(speakers.remove_speaker, name=name))
    _load_speaker_profiles.cache_clear()


def identify_speaker(questioned: SpeakerSample) -> Ranking:
    """Rank all enrolled speakers by their similarity to `questioned`."""
    bundle = load_active_bundle()
    with read_transaction() as session:
        revision = speakers.compute_revision(session)
    return rank_enrolled_speakers(
        questioned, *_load_speaker_profiles(get_database(), revision, bundle.heads.speaker), bundle
    )


@lru_cache(maxsize=1)
def _load_speaker_profiles(
    store: Database, _revision: Hashable, head: SpeakerHead
) -> tuple[list[str], SpeakerProfiles]:
    with store.begin_read() as session:
        rows = speakers.read_embeddings(session)
    if not rows:
        raise EarmarkError(NOBODY_ENROLLED_MESSAGE)
    names = [name for name, *_ in rows]
    embeddings = np.array([unpack(data, version, PRETRAINED_LAYOUT) for _, data, version, _ in rows])
    return names, head.build_profiles(embeddings, [row.speech_s for row in rows])
