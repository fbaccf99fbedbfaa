"""Means of votes, with confidence intervals that treat both listeners and clips as random samples.

The variance counts the covariance of any two votes by one listener or on one clip (two-way clustering, after Cameron,
Gelbach and Miller 2011). It is corrected for the mean being estimated, and has Satterthwaite's degrees of freedom.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from ser.crowd.votes import Float64Array, Indices

# Answers are integers, so even identical ones have the variance of a uniform rounding error.
_ROUNDING_VARIANCE = 1 / 12


@dataclass(frozen=True, eq=False)
class VoteSample:
    """Votes as parallel arrays. Clips of the same sentence have the same index in `content`."""

    value: Float64Array
    listener: Indices
    content: Indices


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, which is NaN with fewer than two listeners or two clips."""

    value: float
    standard_error: float
    degrees_of_freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 95 % confidence interval."""
        half_width = float(stdtrit(self.degrees_of_freedom, 0.975)) * self.standard_error
        return self.value - half_width, self.value + half_width

    def compute_p_value(self, null_value: float = 0) -> float:
        """Return the two-sided p-value for the hypothesis that the true value is `null_value`."""
        return 2 * float(stdtr(self.degrees_of_freedom, -abs(self.value - null_value) / self.standard_error))


def estimate_mean(sample: VoteSample) -> Estimate:
    return _estimate_contrast((1, sample))


def estimate_difference(first: VoteSample, second: VoteSample) -> Estimate:
    """Estimate `first`'s mean minus `second`'s. The effects of shared listeners and sentences cancel."""
    return _estimate_contrast((1, first), (-1, second))


def apply_holm_correction(p_values: Float64Array) -> Float64Array:
    """Return `p_values` with the Holm correction for multiple comparisons."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * (np.isfinite(p_values).sum() - np.arange(len(order))))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def _estimate_contrast(*terms: tuple[int, VoteSample]) -> Estimate:
    """Estimate the sum of sign * mean over `terms`, which are (sign, sample) pairs."""
    samples = [sample for _, sample in terms]
    sample_weights = [np.full(len(sample.value), 1 / len(sample.value)) for sample in samples]
    means = [float(weights @ sample.value) for weights, sample in zip(sample_weights, samples, strict=True)]
    value = sum(sign * sample_mean for (sign, _), sample_mean in zip(terms, means, strict=True))
    if min(len(np.unique(ids)) for sample in samples for ids in (sample.listener, sample.content)) < 2:
        return Estimate(value, math.nan, math.nan)

    weights = np.concatenate(sample_weights)
    residuals = [
        sign * (sample.value - sample_mean) for (sign, sample), sample_mean in zip(terms, means, strict=True)
    ]
    influence = weights * np.concatenate(residuals)
    listener, content = np.concatenate([(sample.listener, sample.content) for sample in samples], axis=1)
    cell = np.unique(listener * (content.max() + 1) + content, return_inverse=True)[1]
    squares, overlap = (
        np.array([np.square(np.bincount(cluster, values)).sum() for cluster in (listener, content, cell)])
        for values in (influence, weights / len(terms))
    )
    signs = np.array([1, 1, -1])
    variance = max(squares @ signs / max(1 - overlap @ signs, 0.1), _ROUNDING_VARIANCE * weights @ weights)
    one_way_variances = squares[:2] / (1 - overlap[:2])
    # The effective number of clusters is small if a few listeners or clips have most of the votes.
    one_way_degrees = np.maximum(1 / overlap[:2] - 1, 1)
    variance = max(variance, one_way_variances.min())
    degrees = variance**2 / max((one_way_variances**2 / one_way_degrees).sum(), 1e-30)
    return Estimate(
        value, math.sqrt(variance), float(np.clip(degrees, one_way_degrees.min(), one_way_degrees.sum()))
    )
