"""The input of an adapter: a few hundred principal components, so that any number of clips fits in memory."""

from dataclasses import dataclass

import numpy as np

from ser.array_types import Float32Array
from ser.learning.fitting import compute_principal_axes, fit_ridge
from ser.models.emotion_head import EMOTIONS
from ser.models.scorers import Adapter, Linear, Standardizer, build_emotion_features

AXIS_COUNT = 512
# The scale of each of the `build_emotion_features` relative to the components, whose variances sum to about 1.
EMOTION_SCALES = np.repeat([0.05, 0.4], len(EMOTIONS)).astype(np.float32)
_IN_DOMAIN_PENALTY = 0.3
_MAX_IN_DOMAIN_CLIPS = 600
# The targets are 0 for the background and 1 for the clips. Unseen speakers reach neither, so the range
# between these two outputs is rescaled to [0, 1].
_OUT_OF_DOMAIN_OUTPUT = 0.25
_IN_DOMAIN_OUTPUT = 0.55


@dataclass(frozen=True, eq=False)
class Projection:
    """Maps embeddings to principal components, the `build_emotion_features` if `emotion` is set, and a constant."""

    inputs: Standardizer
    axes: Float32Array
    emotion: Linear | None

    @classmethod
    def from_sample(cls, inputs: Standardizer, sample: Float32Array, emotion: Linear | None) -> Projection:
        axes, _ = compute_principal_axes(inputs(sample), AXIS_COUNT)
        return cls(inputs, axes / len(axes) ** 0.5, emotion)

    def __call__(self, embeddings: Float32Array) -> Float32Array:
        parts = [self.inputs(embeddings) @ self.axes]
        if self.emotion:
            parts.append(build_emotion_features(self.emotion(embeddings)) * EMOTION_SCALES)
        return np.pad(np.hstack(parts), ((0, 0), (0, 1)), constant_values=1)

    def to_adapter(self, coefficients: Float32Array) -> Adapter:
        """Fold the projection and `coefficients` into an adapter that reads embeddings directly."""
        axis_coefficients, emotion_coefficients = np.split(coefficients[:-1], [self.axes.shape[1]])
        emotion_weights = (emotion_coefficients * EMOTION_SCALES[:, None],) if self.emotion else ()
        return Adapter(Linear(self.inputs, self.axes @ axis_coefficients, coefficients[-1]), emotion_weights)


def fit_in_domain_weight(features: Float32Array, background: Float32Array) -> Float32Array:
    """Return one column of coefficients that scores at least 1 near `features` and at most 0 near `background`."""
    in_domain = features[:: 1 + len(features) // _MAX_IN_DOMAIN_CLIPS]
    is_in_domain = (np.arange(len(in_domain) + len(background)) < len(in_domain)).astype(np.float32)
    coefficients = fit_ridge(
        np.vstack([in_domain, background]),
        is_in_domain[:, None],
        np.ones_like(is_in_domain),
        _IN_DOMAIN_PENALTY,
    )
    coefficients[-1] -= _OUT_OF_DOMAIN_OUTPUT
    return coefficients / (_IN_DOMAIN_OUTPUT - _OUT_OF_DOMAIN_OUTPUT)
