"""Computes one embedding for a whole clip."""

from collections.abc import Collection

import numpy as np

from ser.array_types import Embedding
from ser.audio.channels import find_voices, make_no_speech_error
from ser.audio.decode import Recording
from ser.errors import NoSpeechError
from ser.models.bundle import ModelBundle
from ser.models.embedding import compute_duration_weights, embed_windows


def compute_clip_embedding(
    recording: Recording, bundle: ModelBundle, groups: Collection[str] | None = None
) -> Embedding:
    """Return the duration-weighted mean embedding of the windows that are speech. It is safe to store as float16.

    `groups` is as in `run_encoders`, and must include "speech". Raises `NoSpeechError` unless exactly one channel
    has speech of its own.
    """
    voices = find_voices(recording)
    if len(voices) > 1:
        raise NoSpeechError(f"{recording.name} holds {len(voices)} voices, and a label describes one.")
    windows = voices[0].split_into_windows()
    embeddings = np.array(list(embed_windows(windows, bundle, groups=groups)))
    is_speech = bundle.detect_speech(embeddings)
    if not is_speech.any():
        raise make_no_speech_error(recording)
    return np.asarray(np.average(embeddings, 0, compute_duration_weights(windows) * is_speech), np.float32)
