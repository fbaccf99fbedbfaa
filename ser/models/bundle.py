"""Everything that turns audio into verdicts, as one value that callers pass in."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Embedding
from ser.encoders.interface import SpeechEncoder
from ser.models.heads import Heads
from ser.models.layout import EmbeddingLayout
from ser.models.thresholds import DecisionThresholds


@dataclass(frozen=True, eq=False)
class EncoderBundle:
    """What computes an embedding. `encoders` are those that `layout` names, in its order."""

    encoders: tuple[SpeechEncoder, ...]
    layout: EmbeddingLayout

    def get_encoders(self, groups: Collection[str] | None = None) -> list[SpeechEncoder]:
        """Return the encoders behind the layout's `groups`, or behind all of its groups."""
        layers = self.layout.get_layers(*(self.layout.groups if groups is None else groups))
        return [encoder for encoder in self.encoders if encoder.id in dict(layers)]


@dataclass(frozen=True, eq=False)
class ModelBundle(EncoderBundle):
    """The models and thresholds of one analysis. Bundles compare by identity, so that one can be a cache key.

    Attributes:
        heads: The pretrained heads, with the adapters of one model version.
        weights_digest: The checksum of the pretrained weights. Adapters do not change it.
    """

    heads: Heads
    thresholds: DecisionThresholds
    weights_digest: str

    @property
    def identity(self) -> str:
        """A short checksum of the pretrained weights and the thresholds, which results cite as `base`."""
        description = json.dumps([self.weights_digest, *astuple(self.thresholds)])
        return hashlib.sha256(description.encode()).hexdigest()[:12]

    def detect_speech(self, embeddings: Embedding) -> NDArray[np.bool_]:
        """Return whether each row of `embeddings` is speech. The rows are the windows of one channel."""
        thresholds = self.thresholds
        threshold = (
            thresholds.min_lone_speech_log_odds if len(embeddings) == 1 else thresholds.min_speech_log_odds
        )
        return self.heads.speech(embeddings)[:, 0] >= threshold
