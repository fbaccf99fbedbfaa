"""Quantile regression, which sets a threshold for a chosen error rate."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

from ser.array_types import Float32Array

# In standard deviations of the scores.
_SMOOTHING = 0.1


def fit_upper_quantile(
    terms: ArrayLike, scores: ArrayLike, rate: float, *, penalty: float, weights: ArrayLike | None = None
) -> Float32Array:
    """Return the intercept and the slopes on `terms` of a threshold that a proportion `rate` of `scores` exceeds.

    The quantile loss is smoothed, since few scores lie beyond such a threshold. `penalty` shrinks the slopes.
    """
    scale = np.std(np.asarray(scores))
    targets = np.asarray(scores) / scale
    inputs = np.column_stack([np.ones(len(targets)), terms])
    row_weights = np.ones(len(targets)) if weights is None else np.asarray(weights)
    row_weights = row_weights / row_weights.sum()

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        excess = (targets - inputs @ coefficients) / _SMOOTHING
        slopes = np.r_[0, coefficients[1:]]
        loss = _SMOOTHING * row_weights @ (np.logaddexp(0, excess) / rate - excess)
        gradient = (row_weights * (1 - expit(excess) / rate)) @ inputs
        return loss + penalty * slopes @ slopes, gradient + 2 * penalty * slopes

    return np.asarray(scale * minimize(compute_loss, np.zeros(inputs.shape[1]), jac=True).x, np.float32)
