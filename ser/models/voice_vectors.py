"""Stores the embedding columns of enrolled speakers. Their audio is not stored, so every release must read them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Embedding, Float32Array
from ser.errors import ModelError
from ser.models.layout import EmbeddingLayout
from ser.models.scorers import Linear
from ser.runtime import serialization

# Enrolled speakers cannot be encoded again. Change this only with the "speaker" group, and convert in `unpack`.
VOICE_VERSION = "whisper-small-5/2"
CONVERSION_FILE = Path(__file__).with_name("weights") / "voice-conversion.safetensors"
# This version stored a whole embedding, from an encoder that did not attend to the padding.
_UNPADDED_VERSION = "whisper-small-7/1"


@dataclass(frozen=True, eq=False)
class PaddingConversion:
    """Adds the effect that attention to the padding would have had, as predicted by a low-rank linear map."""

    down: Linear
    up: NDArray[np.floating]
    offset: Float32Array

    def __call__(self, speaker_features: Float32Array) -> Float32Array:
        return np.asarray(
            speaker_features + self.down(speaker_features) @ self.up.astype(np.float32) + self.offset
        )


@cache
def _load_conversion() -> PaddingConversion:
    return serialization.deserialize(PaddingConversion, CONVERSION_FILE.read_bytes())


def pack(embedding: Embedding, layout: EmbeddingLayout) -> bytes:
    """Return the speaker columns of `embedding` as float16 bytes, to be stored under `VOICE_VERSION`."""
    return embedding[layout.get_columns("speaker")].astype("<f2").tobytes()


def unpack(data: bytes, version: str, layout: EmbeddingLayout) -> Float32Array:
    """Return an embedding in `layout` with the stored speaker columns, and zeros elsewhere."""
    speaker_features = np.frombuffer(data, "<f2").astype(np.float32)
    if version == _UNPADDED_VERSION:
        [speaker_features] = _load_conversion()(speaker_features[None, layout.get_columns("speaker")])
    elif version != VOICE_VERSION:
        raise ModelError("A speaker was enrolled by a newer Earmark. Upgrade this one.")
    embedding = np.zeros(layout.size, np.float32)
    embedding[layout.get_columns("speaker")] = speaker_features
    return embedding
