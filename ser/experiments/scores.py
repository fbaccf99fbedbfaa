"""Scores in percent, with 95 % bootstrap intervals over speakers, since a speaker's clips are correlated."""

import numpy as np

from ser.experiments.score_estimate import ScoreEstimate

_RESAMPLE_COUNT = 2000


def count_correct_by_speaker(labels: np.ndarray, predictions: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Return the counts of correct predictions and of clips, shape (speaker_count, 2, class_count)."""
    rows, columns = (np.unique(values, return_inverse=True)[1] for values in (speakers, labels))
    counts = np.zeros((rows.max() + 1, 2, columns.max() + 1))
    np.add.at(counts[:, 0], (rows, columns), labels == predictions)
    np.add.at(counts[:, 1], (rows, columns), 1)
    return counts


def _bootstrap_accuracy(counts: np.ndarray, weighted: bool) -> np.ndarray:
    """Return the observed accuracy, followed by the accuracy of each bootstrap sample of the speakers."""
    speaker_count = len(counts)
    multiplicities = np.random.default_rng(0).multinomial(
        speaker_count, np.full(speaker_count, 1 / speaker_count), _RESAMPLE_COUNT
    )
    totals = np.tensordot(np.vstack([np.ones(speaker_count), multiplicities]), counts, 1)
    correct_counts, clip_counts = (totals.sum(axis=2, keepdims=True) if weighted else totals).swapaxes(0, 1)
    return 100 * (correct_counts / np.maximum(clip_counts, 1)).sum(axis=1) / (clip_counts > 0).sum(axis=1)


def _to_score(accuracies: np.ndarray, speaker_count: int) -> ScoreEstimate:
    interval = np.percentile(accuracies[1:], [2.5, 97.5]).tolist() if speaker_count > 1 else []
    return ScoreEstimate(float(accuracies[0]), *interval)


def estimate_unweighted_accuracy(counts: np.ndarray) -> ScoreEstimate:
    """Return the unweighted accuracy (UA), which is the mean of the per-class recalls."""
    return _to_score(_bootstrap_accuracy(counts, weighted=False), len(counts))


def estimate_accuracy(counts: np.ndarray) -> ScoreEstimate:
    return _to_score(_bootstrap_accuracy(counts, weighted=True), len(counts))


def estimate_gain(counts: np.ndarray, baseline_counts: np.ndarray) -> ScoreEstimate:
    """Return the UA of `counts` minus that of `baseline_counts`, with a paired bootstrap over the same speakers."""
    return _to_score(
        _bootstrap_accuracy(counts, weighted=False) - _bootstrap_accuracy(baseline_counts, weighted=False),
        len(counts),
    )


def compute_p_value(counts: np.ndarray, baseline_counts: np.ndarray) -> float:
    """Return the two-sided p-value of the difference in UA, by a paired permutation test over speakers."""
    differences = ((counts[:, 0] - baseline_counts[:, 0]) / counts[:, 1].sum(axis=0)).sum(axis=1)
    rng = np.random.default_rng(0)
    threshold = abs(differences.sum()) - 1e-9
    extreme_count = sum(
        abs(rng.choice([-1, 1], len(differences)) @ differences) >= threshold for _ in range(_RESAMPLE_COUNT)
    )
    return float((extreme_count + 1) / (_RESAMPLE_COUNT + 1))


def compute_equal_error_rate(positive: np.ndarray, detection_scores: np.ndarray) -> float:
    # Comparing stored runs needs only NumPy, and scikit-learn takes a second to import.
    from sklearn.metrics import roc_curve

    false_positive_rates, true_positive_rates, _ = roc_curve(positive, detection_scores)
    return 100 * float(np.interp(0, false_positive_rates - (1 - true_positive_rates), false_positive_rates))
