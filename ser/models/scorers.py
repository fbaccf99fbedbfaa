"""Inference for fitted estimators, in NumPy. Each maps (row_count, column_count) to (row_count, output_count)."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Embedding, Float32Array, Logits
from ser.runtime.serialization import stored_as

# An extreme value in one feature must not dominate the score.
_MAX_Z_SCORE = 6.0


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Selects columns of an embedding and converts them to clipped z-scores."""

    columns: NDArray[np.int32]
    mean: Float32Array
    scale: Float32Array

    def __call__(self, embeddings: Embedding) -> Float32Array:
        z_scores = embeddings.take(self.columns, axis=1).astype(np.float32, copy=False)
        z_scores -= self.mean
        z_scores /= self.scale
        return z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE, out=z_scores)


@dataclass(frozen=True, eq=False)
class Linear:
    """An affine map of standardized inputs. `weights` may be stored as float16."""

    inputs: Standardizer
    weights: NDArray[np.floating]
    bias: Float32Array

    @cached_property
    def _weights(self) -> Float32Array:
        return self.weights.astype(np.float32)

    def __call__(self, embeddings: Embedding) -> Float32Array:
        return self.inputs(embeddings) @ self._weights + self.bias


@dataclass(frozen=True, eq=False)
class Network:
    """A network with one hidden ReLU layer."""

    hidden: Linear
    weights: Float32Array

    def __call__(self, embeddings: Embedding) -> Float32Array:
        return np.asarray(np.maximum(self.hidden(embeddings), 0) @ self.weights)


@dataclass(frozen=True, eq=False)
class Adapter:
    """The term that retraining adds to a head. It falls to 0 for audio that is unlike its training clips.

    The last output is the in-domain weight, and the others are the delta. `emotion_weights` is empty, or holds the
    weights of the features from `build_emotion_features`.
    """

    linear: Linear
    emotion_weights: tuple[Float32Array, ...] = field(default=(), metadata=stored_as("mix"))

    def compute_outputs(
        self, embeddings: Embedding, logits: Logits | None = None
    ) -> tuple[Float32Array, Float32Array]:
        """Return the delta and the in-domain weight, clipped to the range 0 to 1."""
        outputs = self.linear(embeddings)
        if logits is not None:
            outputs = outputs + sum(
                build_emotion_features(logits) @ weights for weights in self.emotion_weights
            )
        return outputs[:, :-1], outputs[:, -1:].clip(0, 1)

    def __call__(self, embeddings: Embedding) -> Float32Array:
        delta, in_domain_weight = self.compute_outputs(embeddings)
        return delta * in_domain_weight


@dataclass(frozen=True, eq=False)
class Scorer:
    """A sum of estimators."""

    linear: tuple[Linear, ...]
    networks: tuple[Network, ...] = ()
    adapters: tuple[Adapter, ...] = field(default=(), metadata=stored_as("corrections"))

    def __call__(self, embeddings: Embedding) -> Float32Array:
        parts: list[Linear | Network | Adapter] = [*self.linear, *self.networks, *self.adapters]
        return np.asarray(sum(part(embeddings) for part in parts))


def l2_normalize(rows: Float32Array) -> Float32Array:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12))


def softmax(logits: Logits) -> Float32Array:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=-1, keepdims=True))


def build_emotion_features(logits: Logits) -> Float32Array:
    """Return the pretrained emotion head's centred logits and probabilities, as inputs for a new class's adapter."""
    return np.hstack([logits - logits.mean(axis=1, keepdims=True), softmax(logits)])


def sigmoid(logits: NDArray[np.floating] | float) -> Float32Array:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits) / 2))
