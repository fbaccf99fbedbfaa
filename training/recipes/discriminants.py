"""Linear discriminant analysis with chosen scatter matrices."""

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from ser.array_types import Float32Array


def compute_group_means(rows: Float32Array, *keys: pd.Series) -> Float32Array:
    """Return, for each of `rows`, the mean of the rows with the same `keys`."""
    return pd.DataFrame(rows).groupby([key.to_numpy() for key in keys]).transform("mean").to_numpy()


def compute_scatter(rows: Float32Array, weights: Float32Array) -> Float32Array:
    """Return the weighted second moments of `rows`, shape (column_count, column_count)."""
    return np.asarray((rows.T * weights) @ rows / weights.sum())


def fit_discriminant_axes(
    signal: Float32Array, nuisance: Float32Array, columns: slice, shrinkage: float
) -> Float32Array:
    """Return an axis for each of `columns`, in descending ratio of `signal` to `nuisance` scatter.

    `shrinkage` times the mean variance of `nuisance` is added to its diagonal.
    """
    regularized = nuisance + shrinkage * nuisance.trace() / len(nuisance) * np.eye(len(nuisance))
    return np.asarray(eigh(signal, regularized)[1][:, ::-1][:, : columns.stop - columns.start], np.float32)
