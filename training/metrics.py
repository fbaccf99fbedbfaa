"""Evaluation metrics, in percent unless documented otherwise."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import recall_score


def compute_unweighted_accuracy(
    labels: ArrayLike, predictions: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Return the mean recall of the classes in `labels`, with optional sample `weights`."""
    # `balanced_accuracy_score` is equal, but warns of predictions outside `labels`, such as "" for no speech.
    return 100 * recall_score(
        labels, predictions, labels=np.unique(labels), average="macro", sample_weight=weights
    )


def compute_calibration_error(is_correct: np.ndarray, confidence: np.ndarray, bin_count: int = 10) -> float:
    """Return the expected calibration error, from 0 to 1, over `bin_count` bins of equal width."""
    gaps = np.bincount(np.minimum(confidence * bin_count, bin_count - 1).astype(int), is_correct - confidence)
    return float(np.abs(gaps).sum() / len(is_correct))


def compute_score_percentiles(scores: np.ndarray) -> np.ndarray:
    """Return 101 evenly spaced percentiles of `scores`, from 0.5 to 99.5."""
    return np.percentile(scores, np.linspace(0.5, 99.5, 101)).astype(np.float32)
