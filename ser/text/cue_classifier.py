"""A linear classifier of English sentences, for the cues that no pattern lists. `training.recipes.cues` fits it."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from ser.array_types import Float32Array
from ser.runtime import serialization
from ser.text.cue_patterns import CueKind

CLASSIFIER_FILE = Path(__file__).with_name("cue-classifier.safetensors")
# Sums and telephone numbers have a fixed form, which the patterns cover.
CLASSIFIED_KINDS: tuple[CueKind, ...] = (
    "organisation",
    "threat",
    "urgency",
    "demand",
    "offer",
    "press_or_call",
)
_LOGIT_THRESHOLD = 0.4  # A probability of 0.6.
_STEM_LENGTH = 5
_SCALE_NUMERATOR = 10
_SCALE_OFFSET = 25


@dataclass(frozen=True)
class CueClassifier:
    """One logistic regression for each of `CLASSIFIED_KINDS`.

    Attributes:
        vocabulary: The name of one feature on each line.
        weights: Shape (feature_count, kind_count).
    """

    vocabulary: str
    weights: Float32Array
    bias: Float32Array

    @cached_property
    def _row_by_feature(self) -> dict[str, int]:
        return {feature: row for row, feature in enumerate(self.vocabulary.splitlines())}

    def predict_kinds(self, sentence: str) -> list[CueKind]:
        """Return the kinds of cue in `sentence`, which `normalize_text` has normalized."""
        features = extract_features(sentence)
        rows = [self._row_by_feature[feature] for feature in features if feature in self._row_by_feature]
        logits = self.bias + compute_feature_scale(features) * self.weights[rows].sum(
            axis=0, dtype=np.float64
        )
        return [
            kind for kind, logit in zip(CLASSIFIED_KINDS, logits, strict=True) if logit > _LOGIT_THRESHOLD
        ]


@cache
def load_cue_classifier() -> CueClassifier:
    return serialization.deserialize(CueClassifier, CLASSIFIER_FILE.read_bytes())


def extract_features(sentence: str) -> list[str]:
    """Return the distinct words, stems and pairs of consecutive stems of a normalized `sentence`.

    A stem ends in `-`, and `^` is the start of the sentence. A number is `1` if it has one digit, and otherwise `0`.
    """
    # A sum would count as a demand, even in a notice of a charge.
    text = re.sub(r"[$£€] \d+", "", sentence)
    words = re.sub(r"\d+", lambda number: "1" if len(number[0]) == 1 else "0", text).split()
    stems = [f"{word[:_STEM_LENGTH]}-" for word in words]
    return list(dict.fromkeys([*words, *stems, *map(" ".join, pairwise(["^", *stems]))]))


def compute_feature_scale(features: list[str]) -> float:
    """Return the value of each of a sentence's `features`, so that weak ones do not add up in a long sentence."""
    return _SCALE_NUMERATOR / (len(features) + _SCALE_OFFSET)
