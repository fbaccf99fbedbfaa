"""Shared fitting steps: standardisation, PCA, class weights, ridge regression and temperature scaling.

The pretrained heads, retraining, `ser.train` and the `earmark` experiment all use them.
"""

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

from ser.array_types import Float32Array
from ser.models.scorers import Standardizer

_MAX_EXACT_ROWS = 2000  # rows


def standardiser(embeddings: np.ndarray, columns: np.ndarray) -> Standardizer:
    """Fit a z-score transform to `columns`, on at most 4,000 evenly spaced rows of `embeddings`."""
    sample = embeddings[:: 1 + len(embeddings) // 4000].take(columns, axis=1).astype(np.float32)
    return Standardizer(columns, sample.mean(axis=0), sample.std(axis=0) + 1e-5)


def compute_principal_axes(z: Float32Array, count: int) -> tuple[Float32Array, Float32Array]:
    """Return up to `count` uncentred principal axes of `z` and the standard deviation along each.

    The axes have shape (feature_count, count) and are ordered by decreasing variance.
    """
    sample = z[:: 1 + len(z) // 8000]
    if len(sample) > _MAX_EXACT_ROWS:
        from sklearn.utils.extmath import randomized_svd

        _, singular_values, right_vectors = randomized_svd(
            sample, min(count, len(sample) - 1), n_iter=1, random_state=0
        )
        axes = right_vectors.T
    else:
        eigenvalues, eigenvectors = linalg.eigh(sample @ sample.T, driver="evd")
        components = np.flatnonzero(eigenvalues > 1e-5 * eigenvalues[-1])[::-1][:count]
        singular_values = np.sqrt(eigenvalues[components])
        axes = sample.T @ (eigenvectors[:, components] / singular_values)
    return axes, singular_values / np.sqrt(len(sample), dtype=np.float32)


def whiten_axes(axes: np.ndarray, deviations: np.ndarray, strength: float) -> Float32Array:
    """Scale `axes` so that the variances along them sum to 1. At a `strength` of 1 the variances are equal."""
    return np.asarray(axes / deviations**strength / np.linalg.norm(deviations ** (1 - strength)), np.float32)


def compute_class_weights(
    targets: Float32Array, weights: Float32Array, strength: float = 1, min_class_size: float = 1
) -> Float32Array:
    """Rescale `weights` to balance the classes, fully at a `strength` of 1. Their sum is unchanged.

    `targets` holds each row's class probabilities. A class with fewer than `min_class_size` rows is weighted as
    if it had that many.
    """
    balanced = weights * (targets @ np.maximum(weights @ targets, min_class_size) ** -strength)
    return np.asarray(balanced * weights.sum() / balanced.sum(), np.float32)


def compute_balanced_weights(*keys: pd.Series | np.ndarray, strength: float = 1) -> Float32Array:
    """Return class-balancing weights with a mean of 1, where rows with equal `keys` form a class."""
    ones = np.ones(len(keys[0]), np.float32)
    groups = pd.Series(ones).groupby([np.asarray(key) for key in keys], dropna=False).ngroup()
    return compute_class_weights(csr_array((ones, (np.arange(len(ones)), groups))), ones, strength)


def fit_ridge(
    features: Float32Array, targets: Float32Array, weights: Float32Array, penalty: float
) -> Float32Array:
    """Return weighted ridge coefficients without an intercept, shape (feature_count, target_count)."""
    sqrt_weights = np.sqrt(weights, dtype=np.float32)[:, None]
    scaled = features * sqrt_weights
    gram = (scaled.T @ scaled).astype(np.float64) + penalty * np.eye(features.shape[1])
    return np.asarray(
        linalg.cho_solve(linalg.cho_factor(gram), scaled.T @ (targets * sqrt_weights)), np.float32
    )


def fit_ridge_with_intercept(
    features: Float32Array, targets: Float32Array, weights: Float32Array, penalty: float
) -> tuple[Float32Array, Float32Array]:
    """Return the coefficients and the intercept. As in scikit-learn's `Ridge`, the intercept is not penalised."""
    feature_mean, target_mean = (
        np.average(x, axis=0, weights=weights).astype(np.float32) for x in (features, targets)
    )
    coefficients = fit_ridge(features - feature_mean, targets - target_mean, weights, penalty)
    return coefficients, target_mean - feature_mean @ coefficients


def fit_logit_scale(logits: Float32Array, targets: Float32Array, bounds: tuple[float, float]) -> float:
    """Return the inverse temperature within `bounds` that minimises the cross-entropy of held-out `logits`.

    `targets` holds each row's weight in the column of its label.
    """

    def compute_loss(scale: float) -> float:
        return -float((log_softmax(scale * logits, axis=1) * targets).sum())

    return float(minimize_scalar(compute_loss, bounds=bounds).x)
