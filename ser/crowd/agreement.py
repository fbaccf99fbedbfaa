"""Krippendorff's alpha, computed from vote counts of shape (item_count, answer_count)."""

import math

import numpy as np

from ser.crowd.votes import Float64Array


def compute_alpha(counts: Float64Array, *, is_scale: bool = False) -> float:
    """Return Krippendorff's alpha, where 1 is full agreement and 0 is chance.

    The result is NaN if no item has two votes or all votes are equal. Answers are nominal, or with `is_scale`
    equally spaced ratings (the interval metric).
    """
    counts, distance, disagreement = _select_pairable_items(counts, is_scale)
    return _compute_alpha_from_totals(counts.sum(axis=0), disagreement.sum(), distance)


def compute_alpha_interval(
    counts: Float64Array, *, is_scale: bool = False, resample_count: int = 1000
) -> tuple[float, float]:
    """Return the 95 % bootstrap interval of alpha, from `resample_count` resamples of the items."""
    counts, distance, disagreement = _select_pairable_items(counts, is_scale)
    if len(counts) < 2:
        return math.nan, math.nan
    # Items with equal counts are interchangeable, and the number of distinct patterns is small.
    patterns, first_indices, frequency = np.unique(counts, axis=0, return_index=True, return_counts=True)
    rng = np.random.default_rng(0)
    resamples = (rng.multinomial(len(counts), frequency / len(counts)) for _ in range(resample_count))
    values = np.array(
        [
            _compute_alpha_from_totals(
                pattern_counts @ patterns, pattern_counts @ disagreement[first_indices], distance
            )
            for pattern_counts in resamples
        ]
    )
    if np.isnan(values).all():
        return math.nan, math.nan
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def _select_pairable_items(
    counts: Float64Array, is_scale: bool
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Return the counts of items with two or more votes, the answer distances and each item's disagreement."""
    counts = counts[counts.sum(axis=1) >= 2]
    steps = np.arange(counts.shape[1], dtype=np.float64)
    distance = np.subtract.outer(steps, steps) ** 2 if is_scale else 1 - np.eye(len(steps))
    return counts, distance, ((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)


def _compute_alpha_from_totals(
    totals: Float64Array, observed: float | Float64Array, distance: Float64Array
) -> float:
    expected = totals @ distance @ totals
    return float(1 - (totals.sum() - 1) * observed / expected) if expected > 0 else math.nan
