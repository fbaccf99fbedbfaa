"""Simulated recording sessions. Each is shared by a group of similar speakers, and each speaker is in several."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from training.data.augmentations import apply_seeded_steps
from training.data.corpora import (
    AROUSAL_CORPUS,
    EVALUATION_ONLY,
    NON_SPEECH_CORPORA,
    PAGE_CORPORA,
    RESERVED_CORPORA,
    WORD_CORPUS,
)
from training.data.seeds import derive_seed

# The session of each of a speaker's clips. The first session has two, for pairs within a session.
_CLIP_SESSIONS = (0, 1, 2, 0)
_GROUP_SIZE = 8
# Part of each session's name, which seeds its random draws.
_DRAW = "1.0"
_STEP_PROBABILITIES = {
    "room": 0.3,
    "microphone": 0.2,
    "noise": 0.45,
    "loud_noise": 0.1,
    "music": 0.07,
    "equalizer": 0.8,
    "processing": 0.25,
    "suppression": 0.12,
}
_LINE_PROBABILITY = 0.25
# LibriSpeech has one or two clips of 12 s for each speaker, which are cut at these times.
_LIBRISPEECH_STARTS_S = (0, 4, 8)
_CLIP_S = 4.0


def select_identified_clips(clips: pd.DataFrame) -> pd.DataFrame:
    """Return the natural clips that may train a speaker model, and whose speaker is known."""
    # A speaker name that a page assigns may cover several speakers.
    is_identified = clips.speaker.str.fullmatch(r"(ls|p)\d+") | (
        ~clips.corpus.isin(PAGE_CORPORA) & (clips.speaker != "")
    )
    is_reserved = clips.corpus.isin(
        [
            *RESERVED_CORPORA,
            *EVALUATION_ONLY,
            *NON_SPEECH_CORPORA,
            AROUSAL_CORPUS,
            WORD_CORPUS,
            "conversations",
        ]
    )
    return clips[is_identified & ~is_reserved & (clips.origin == "natural")]


def _cut_long_clips(clips: pd.DataFrame) -> pd.DataFrame:
    long_clips = clips[clips.corpus == "librispeech"]
    parts = (
        long_clips.assign(
            start_s=str(start), end_s=str(start + _CLIP_S), clip=long_clips["clip"] + f"@{start}"
        )
        for start in _LIBRISPEECH_STARTS_S
    )
    return pd.concat([*parts, clips[clips.corpus != "librispeech"]])


def sample_session_steps(session: str) -> str:
    """Return the augmentation names of `session`, joined by "+"."""
    rng = np.random.default_rng(derive_seed("session", session))
    steps = [name for name, probability in _STEP_PROBABILITIES.items() if rng.random() < probability]
    return "+".join([*steps, "line" if rng.random() < _LINE_PROBABILITY else "codec"])


def plan_sessions(clips: pd.DataFrame) -> pd.DataFrame:
    """Plan `_CLIP_SESSIONS` for each speaker. A group is of one corpus, fold, sex and age group."""
    clips = _cut_long_clips(select_identified_clips(clips))
    clips = clips.assign(fold=clips.fold.mask(clips.corpus.isin(PAGE_CORPORA), clips.speaker_fold))
    clips = clips[clips.groupby("speaker")["clip"].transform("size") >= 2]
    clips_by_speaker = dict(list(clips.sample(frac=1, random_state=0).groupby("speaker")))
    speakers = clips.drop_duplicates("speaker")
    parts = []
    for key, peers in speakers.groupby(["corpus", "fold", "sex", speakers.age < 18]):
        for speaker_index, speaker in enumerate(peers.itertuples()):
            group = "/".join(map(str, [*key, speaker_index // _GROUP_SIZE, _DRAW]))
            speaker_clips = clips_by_speaker[speaker.speaker]
            rows = speaker_clips.iloc[np.arange(len(_CLIP_SESSIONS)) % len(speaker_clips)]
            sessions = [f"{group}/{index}" for index in _CLIP_SESSIONS]
            parts.append(rows.assign(session=sessions, corpus=speaker.corpus, fold=speaker.fold))
    rows = pd.concat(parts)
    return rows.assign(kind=rows.session.map(sample_session_steps))


def simulate_session(acoustics_directory: Path, waveform: Waveform, row: dict[str, Any]) -> Waveform:
    """Return `waveform` as recorded in the row's `session`."""
    waveform = waveform[: int(_CLIP_S * SAMPLE_RATE)]
    return apply_seeded_steps(
        acoustics_directory, waveform, row["augmentations"], row["fold"], row["session"]
    )
