"""Calibration of the emotion head's grades and baseline rule on held-out logits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit
from sklearn.linear_model import LogisticRegression

from ser.array_types import Float32Array
from ser.models.emotion_head import BaselineRule, Grade
from ser.models.scorers import softmax

IMPOSSIBLE_LOGIT = -30.0
BASELINE_CLIP_COUNT = 3
# Maps each grade, together with those above it, to its minimum precision and to the maximum proportion of unacted
# speech that may get it for any one non-neutral emotion.
_GRADES = {"clear": (0.84, 0.003), "leans": (0.62, 0.02)}
# Even a nearly perfect head leaves this proportion of its predictions to the lower grades.
_MIN_REMAINING_PROPORTION = 0.05


@dataclass(frozen=True)
class HeldOutLogits:
    table: pd.DataFrame
    logits: Float32Array
    labels: np.ndarray
    weights: Float32Array

    def __getitem__(self, rows: np.ndarray) -> HeldOutLogits:
        table = self.table[rows].reset_index(drop=True)
        return HeldOutLogits(table, self.logits[rows], self.labels[rows], self.weights[rows])

    @property
    def is_trained(self) -> np.ndarray:
        """A mask of the logits whose class was in their model's training data."""
        return self.logits > IMPOSSIBLE_LOGIT / 3

    @property
    def masked_logits(self) -> Float32Array:
        """The logits, with untrained classes set so low that no scale makes them probable."""
        return np.where(self.is_trained, self.logits, 10 * IMPOSSIBLE_LOGIT)

    @property
    def weighted_targets(self) -> Float32Array:
        """One-hot labels times the sample weights; zero where the label's class is untrained."""
        return np.asarray(np.eye(self.logits.shape[1])[self.labels] * self.weights[:, None] * self.is_trained)

    def compute_loss(self, logits: Float32Array, rows: np.ndarray) -> float:
        """Return the weighted cross-entropy of `rows`, excluding those whose class is untrained."""
        label_indices = np.arange(len(rows)), self.labels[rows]
        log_p = log_softmax(np.where(self.is_trained[rows], logits, IMPOSSIBLE_LOGIT), axis=1)
        return -float(
            np.average(
                log_p[label_indices], weights=self.weights[rows] * self.is_trained[rows][label_indices]
            )
        )


def _find_precision_threshold(confidence: np.ndarray, is_correct: np.ndarray, min_precision: float) -> float:
    """Return the lowest `confidence` threshold at which precision reaches `min_precision`."""
    order = np.argsort(-confidence)
    precision = np.cumsum(is_correct[order]) / np.arange(1, len(order) + 1)
    return float(confidence[order[np.flatnonzero(precision >= min_precision).max(initial=0)]])


def fit_grades(acted: HeldOutLogits, talk: HeldOutLogits, neutral: int) -> tuple[Grade, ...]:
    """Fit each grade's probability threshold per class.

    A class gets a higher threshold if its precision is low, or if it is often predicted for neutral read speech.
    Every acted clip counts once, whatever its corpus and class, as it does for a user.
    """
    probabilities = softmax(acted.logits)
    talk_probabilities = softmax(talk.logits)
    max_probability = probabilities.max(axis=1)
    predictions = probabilities.argmax(axis=1)
    class_count = probabilities.shape[1]
    talk_probabilities *= talk_probabilities == talk_probabilities.max(axis=1, keepdims=True)
    talk_probabilities[:, neutral] = 0
    is_correct = predictions == acted.labels
    is_ungraded = np.ones(len(max_probability), bool)
    fitted_grades = []
    log_odds = logit(max_probability.astype(float).clip(1e-6, 1 - 1e-6))
    regression = LogisticRegression(alpha=10).fit(
        np.column_stack([log_odds, np.eye(class_count)[predictions]]),
        is_correct,
    )
    class_offsets = regression.coef_[0, 1:] / regression.coef_[0, 0]
    confidence = log_odds + class_offsets[predictions]

    def add_grade(name: str, thresholds: Float32Array) -> None:
        has_grade = is_ungraded & (max_probability >= thresholds[predictions])
        fitted_grades.append(Grade(name, thresholds, float(is_correct[has_grade].mean())))
        is_ungraded[has_grade] = False

    for name, (min_precision, max_false_positive_rate) in _GRADES.items():
        talk_thresholds = np.zeros(class_count, np.float32)
        if len(talk_probabilities):
            talk_thresholds[:] = np.quantile(
                talk_probabilities,
                1 - max_false_positive_rate,
                0,
                weights=talk.weights,
                method="inverted_cdf",
            )
        rows = max_probability >= talk_thresholds[predictions]
        threshold = _find_precision_threshold(confidence[rows], is_correct[rows], min_precision)
        threshold = max(threshold, np.quantile(confidence[is_ungraded], _MIN_REMAINING_PROPORTION))
        add_grade(name, np.maximum(talk_thresholds, expit(threshold - class_offsets), dtype=np.float32))
    add_grade("unsure", np.zeros(class_count, np.float32))
    return tuple(fitted_grades)


def split_baseline_rows(table: pd.DataFrame, seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return, per speaker, the indices of three clean neutral clips and of the other clean clips."""
    table = table.reset_index(drop=True).query("set == 'acted' and speech_s > 0")
    splits = []
    for _, speaker_rows in table.groupby("speaker"):
        neutral = speaker_rows[speaker_rows.emotion == "neutral"]
        if len(neutral) > BASELINE_CLIP_COUNT:
            baseline_indices = neutral.sample(BASELINE_CLIP_COUNT, random_state=seed).index
            splits.append(
                (baseline_indices.to_numpy(), speaker_rows.index.difference(baseline_indices).to_numpy())
            )
    return splits


def fit_baseline_rule(held_out: HeldOutLogits, neutral: int) -> BaselineRule:
    splits = [split for seed in range(3) for split in split_baseline_rows(held_out.table, seed)]
    rows = np.concatenate([test_rows for _, test_rows in splits])
    baseline_logits = np.concatenate(
        [
            np.tile(held_out.logits[baseline_indices].mean(axis=0), (len(test_rows), 1))
            for baseline_indices, test_rows in splits
        ]
    )
    neutral_weights = held_out.is_trained * (held_out.weights * (held_out.labels == neutral))[:, None]
    typical = (held_out.logits * neutral_weights).sum(axis=0) / neutral_weights.sum(axis=0).clip(min=1e-9)

    def make_rule(parameters: np.ndarray) -> BaselineRule:
        return BaselineRule(typical.astype(np.float32), *map(float, parameters))

    def compute_loss(parameters: np.ndarray) -> float:
        return held_out.compute_loss(
            make_rule(parameters)(held_out.logits[rows], baseline_logits, neutral), rows
        )

    return make_rule(
        minimize(compute_loss, np.array([0.6, 1, 2, 3]), method="Nelder-Mead", options={"xatol": 0.02}).x
    )
