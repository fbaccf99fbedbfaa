"""Compares the shared fitting steps with scikit-learn."""

import numpy as np
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from ser.learning import fitting
from ser.models.scorers import softmax


@pytest.mark.parametrize("row_count", [300, 2500])
def test_compute_principal_axes_matches_scikit_learn(row_count):
    z = np.float32(np.random.default_rng(0).normal(size=(row_count, 40)) * 0.7 ** np.arange(40))
    axes, deviations = fitting.compute_principal_axes(z, 5)
    expected = TruncatedSVD(5, algorithm="arpack").fit(z)
    assert np.abs(expected.components_ @ axes) == pytest.approx(np.eye(5), abs=0.01)
    assert deviations == pytest.approx(expected.singular_values_ / row_count**0.5, rel=0.01)
    variances = np.square(z @ fitting.whiten_axes(axes, deviations, 1)).mean(axis=0)
    assert variances == pytest.approx(0.2, rel=0.01)


def test_fit_ridge_with_balanced_weights_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(3, size=(90, 6))
    y = rng.normal(5, size=(90, 2))
    labels = rng.choice(list("aaabbc"), 90)
    coefficients, intercept = fitting.fit_ridge_with_intercept(
        x, y, fitting.compute_balanced_weights(labels), 7
    )
    expected = Ridge(7).fit(x, y, compute_sample_weight("balanced", labels))
    assert x @ coefficients + intercept == pytest.approx(expected.predict(x), abs=1e-3)


def test_fit_logit_scale_corrects_overconfidence():
    logits = np.random.default_rng(0).normal(size=(200, 4))
    assert fitting.fit_logit_scale(2 * logits, softmax(logits), (0.1, 4)) == pytest.approx(0.5, abs=0.01)
