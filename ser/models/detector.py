"""Detects synthesis, replay and pitch shifting, and the conditions that a recording was made in."""

from dataclasses import dataclass, replace

import numpy as np

from ser.array_types import Embedding, Float32Array
from ser.models.scorers import Adapter, Linear, Network, sigmoid

ATTACK_TYPES = ("synthetic", "replay", "shifted")
SHORT_SPEECH_CONDITION = "little speech"
SHORT_SPEECH_THRESHOLD_S = 2.0
CONDITIONS = (
    "telephone band",
    "codec damage",
    "noise suppression",
    "clipping",
    "music",
    "noise",
    "echo",
    SHORT_SPEECH_CONDITION,
)
# Calibration maps each condition's fitted lower and upper threshold onto these log-odds.
LOWER_LOG_ODDS = -2.0
UPPER_LOG_ODDS = 2.0
# The minimum distance between the two thresholds on a raw score.
_MIN_THRESHOLD_GAP = 0.2
# The score of a pitch shift includes that of synthesis, which a naturally high voice lacks, and the shift's size,
# which a codec's artifacts lack.
_SHIFT_SYNTHESIS_WEIGHT = 1.5
_SHIFT_SIZE_WEIGHT = 0.5
# GSM leaves the traces of synthesis intact and AMR imitates them, so the thresholds follow these two codecs as well.
CALIBRATION_TERMS = (*CONDITIONS, "gsm", "amr")
# The network's outputs, in order.
NETWORK_OUTPUTS = ("replay", "shifted", "semitones", *CALIBRATION_TERMS)


@dataclass(frozen=True, eq=False)
class DetectorScores:
    """Each attack type's score and the estimated pitch shift, with one row for each embedding.

    A calibrated score is in log-odds. `conditions` has the probability of each of `CALIBRATION_TERMS`.
    """

    synthetic: Float32Array
    replay: Float32Array
    shifted: Float32Array
    semitones: Float32Array
    conditions: Float32Array

    def mean(self, weights: Float32Array) -> DetectorScores:
        """Return the weighted mean of each field, without the row axis."""
        return DetectorScores(*(weights @ values for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class DetectorModel:
    """Computes raw scores: a ridge regression for synthesis, and a small network for `NETWORK_OUTPUTS`."""

    synthesis: Linear
    network: Network

    def __call__(self, embeddings: Embedding) -> DetectorScores:
        outputs = self.network(embeddings)
        replay, shifted, semitones, *_ = outputs.T
        conditions = sigmoid(outputs[:, -len(CALIBRATION_TERMS) :])
        synthetic = self.synthesis(embeddings)[:, 0]
        shifted = shifted + _SHIFT_SYNTHESIS_WEIGHT * synthetic + _SHIFT_SIZE_WEIGHT * np.abs(semitones)
        return DetectorScores(synthetic, replay, shifted, semitones, conditions)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each attack type's two thresholds on the raw score, as affine functions of `DetectorScores.conditions`.

    Both matrices have shape (1 + term_count, attack_type_count), with the intercepts in the first row.
    """

    lower_weights: Float32Array
    upper_weights: Float32Array

    def __call__(self, raw: DetectorScores) -> DetectorScores:
        """Rescale the attack types' scores so that the thresholds fall on `LOWER_LOG_ODDS` and `UPPER_LOG_ODDS`."""
        lower, upper = (
            weights[0] + raw.conditions @ weights[1:] for weights in (self.lower_weights, self.upper_weights)
        )
        gap = np.maximum(upper - lower, _MIN_THRESHOLD_GAP)
        scores = np.column_stack([getattr(raw, attack_type) for attack_type in ATTACK_TYPES])
        log_odds = UPPER_LOG_ODDS + (UPPER_LOG_ODDS - LOWER_LOG_ODDS) * (scores - upper) / gap
        return replace(raw, **dict(zip(ATTACK_TYPES, log_odds.T, strict=True)))


@dataclass(frozen=True, eq=False)
class ErrorRates:
    """Each attack type's error rates on held-out clips with `condition`, or with no condition if that is empty.

    A false positive is real speech in which the attack was reported. A false negative is an attack that was ruled out.
    """

    condition: str
    false_positive_rates: Float32Array
    false_negative_rates: Float32Array


@dataclass(frozen=True, eq=False)
class Detector:
    """Scores each attack type. Retraining adds adapters to the field of that attack type's name.

    `*_percentiles` are percentiles 0 to 100 of held-out clips' log-odds of synthesis or of a pitch shift.
    `error_rates` starts with those of clean clips.
    """

    model: DetectorModel
    calibration: Calibration
    natural_percentiles: Float32Array
    synthetic_percentiles: Float32Array
    unshifted_percentiles: Float32Array
    shifted_percentiles: Float32Array
    error_rates: tuple[ErrorRates, ...]
    synthetic: tuple[Adapter, ...] = ()
    replay: tuple[Adapter, ...] = ()
    shifted: tuple[Adapter, ...] = ()

    def __call__(self, embeddings: Embedding) -> DetectorScores:
        scores = self.calibration(self.model(embeddings))
        adapted = {
            name: sum((adapter(embeddings)[:, 0] for adapter in getattr(self, name)), getattr(scores, name))
            for name in ATTACK_TYPES
        }
        return replace(scores, **adapted)
