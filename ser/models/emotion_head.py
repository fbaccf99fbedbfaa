"""The emotion head: class probabilities, valence and arousal, optionally relative to a speaker's baseline."""

from dataclasses import dataclass, field, replace

import numpy as np

from ser.array_types import Embedding, Float32Array, Logits
from ser.models.scorers import Adapter, Linear, softmax
from ser.runtime.serialization import stored_as

EMOTIONS = ("neutral", "happy", "sad", "angry", "fearful", "disgusted", "surprised", "bored")
# Each emotion's coordinates on the circumplex. Other classes are at (0, 0).
VALENCE_AROUSAL = {
    "neutral": (0.0, -0.3),
    "happy": (0.8, 0.6),
    "sad": (-0.7, -0.45),
    "angry": (-0.6, 0.8),
    "fearful": (-0.8, 0.45),
    "disgusted": (-0.7, 0.1),
    "surprised": (0.3, 0.7),
    "bored": (-0.3, -0.7),
    "calm": (0.5, -0.6),
}
NEW_CLASS_LOGIT = -5.0


def pad_logits(logits: Logits, class_count: int) -> Float32Array:
    """Return centred `logits`, padded to `class_count` columns with a low logit that an adapter can raise."""
    centred = logits - logits.mean(axis=1, keepdims=True)
    return np.pad(centred, ((0, 0), (0, class_count - logits.shape[1])), constant_values=NEW_CLASS_LOGIT)


def mix_adapted_logits(
    logits: Logits, logit_delta: Float32Array, in_domain_weight: Float32Array, scale: float
) -> Float32Array:
    """Return the log of a mixture of the probabilities with and without `logit_delta`."""
    mixed = (1 - in_domain_weight) * softmax(logits) + in_domain_weight * softmax(
        scale * (logits + logit_delta)
    )
    return np.asarray(np.log(mixed + 1e-12))


@dataclass(frozen=True, eq=False)
class Grade:
    """A confidence grade. `thresholds` has each class's minimum probability for it.

    `reliability` is the accuracy of predictions with this grade on held-out corpora.
    """

    name: str
    thresholds: Float32Array
    reliability: float = field(metadata=stored_as("right"))


@dataclass(frozen=True, eq=False)
class BaselineRule:
    """Adjusts logits by those of the same speaker's neutral speech.

    `offset_weight` times the baseline's offset from `typical_logits` is subtracted, and the result is multiplied by
    `scale`. The neutral logit then gains `neutral_gain`, minus `distance_penalty` times the log distance to the
    baseline.
    """

    typical_logits: Float32Array = field(metadata=stored_as("typical"))
    offset_weight: float = field(metadata=stored_as("share"))
    scale: float
    neutral_gain: float
    distance_penalty: float = field(metadata=stored_as("fall"))

    def __call__(self, logits: Logits, baseline_logits: Logits, neutral_index: int) -> Float32Array:
        distance = np.log1p(np.std(logits - baseline_logits, axis=1))
        adjusted = self.scale * (logits - self.offset_weight * (baseline_logits - self.typical_logits))
        adjusted[:, neutral_index] += self.neutral_gain - self.distance_penalty * distance
        return adjusted


@dataclass(frozen=True, eq=False)
class EmotionHead:
    """`grades` descend, and the last starts at 0. The fields after `baseline` hold what retraining added.

    A `baseline` argument is the mean embedding of the same speaker's neutral speech.
    """

    classes: tuple[str, ...]
    logits: Linear
    pretrained_arousal: Linear = field(metadata=stored_as("shipped_arousal"))
    grades: tuple[Grade, ...]
    baseline: BaselineRule
    adapters: tuple[Adapter, ...] = field(default=(), metadata=stored_as("corrections"))
    valence: tuple[Adapter, ...] = ()
    arousal: tuple[Adapter, ...] = ()
    logit_scale: float = 1.0  # applies only to in-domain audio

    def add_classes(self, names: tuple[str, ...]) -> EmotionHead:
        new_classes = tuple(name for name in dict.fromkeys(names) if name not in self.classes)
        grades = tuple(
            replace(grade, thresholds=np.pad(grade.thresholds, (0, len(new_classes)), "minimum"))
            for grade in self.grades
        )
        return replace(self, classes=self.classes + new_classes, grades=grades)

    def compute_logits(self, embeddings: Embedding, baseline: Embedding | None = None) -> Float32Array:
        """Return the logits with the adapters applied, shape (row_count, class_count)."""
        pretrained_logits = self.logits(embeddings)
        if baseline is not None:
            pretrained_logits = self.baseline(
                pretrained_logits, self.logits(baseline[None]), self.classes.index("neutral")
            )
        logits = pad_logits(pretrained_logits, len(self.classes))
        for adapter in self.adapters:
            logits = mix_adapted_logits(
                logits, *adapter.compute_outputs(embeddings, pretrained_logits), self.logit_scale
            )
        return logits

    def predict_probabilities(self, embeddings: Embedding, baseline: Embedding | None = None) -> Float32Array:
        """Return the class probabilities, shape (row_count, class_count)."""
        return softmax(self.compute_logits(embeddings, baseline))

    def get_grade(self, label: str, probability: float) -> Grade:
        return next(
            grade for grade in self.grades if probability >= grade.thresholds[self.classes.index(label)]
        )

    def predict_valence_arousal(
        self, probabilities: Float32Array, embeddings: Embedding, baseline: Embedding | None = None
    ) -> Float32Array:
        """Return valence and arousal, shape (row_count, 2). Adapters replace them for in-domain audio."""
        valence = probabilities @ np.array(
            [VALENCE_AROUSAL.get(name, (0, 0))[:1] for name in self.classes], np.float32
        )
        arousal = self.pretrained_arousal(embeddings)
        if baseline is not None:
            arousal -= self.baseline.offset_weight * (
                self.pretrained_arousal(baseline[None]) - VALENCE_AROUSAL["neutral"][1]
            )
        valence_arousal = np.hstack([valence, arousal.clip(-1, 1)])
        for axis, adapters in enumerate((self.valence, self.arousal)):
            for adapter in adapters:
                rating, in_domain_weight = adapter.compute_outputs(embeddings, self.logits(embeddings))
                valence_arousal[:, [axis]] += in_domain_weight * (
                    rating.clip(-1, 1) - valence_arousal[:, [axis]]
                )
        return valence_arousal
