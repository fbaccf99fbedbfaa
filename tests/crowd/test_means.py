import numpy as np
import pytest
from scipy import stats

from ser.crowd import means


def simulate_crossed_sample(rng, listener_count=12, clip_count=15, shift=0.0):
    listener, clip = np.divmod(np.arange(listener_count * clip_count), clip_count)
    value = shift + rng.normal(0, 0.6, listener_count)[listener] + rng.normal(0, 0.5, clip_count)[clip]
    return means.VoteSample(value + rng.normal(0, 0.7, len(value)), listener, clip)


def test_interval_has_95_percent_coverage_unlike_one_that_assumes_independence():
    rng = np.random.default_rng(0)
    samples = [simulate_crossed_sample(rng) for _ in range(1000)]
    assert (
        930
        <= sum(low < 0 < high for low, high in (means.estimate_mean(sample).interval for sample in samples))
        <= 970
    )
    assert sum(abs(sample.value.mean()) < 1.96 * stats.sem(sample.value) for sample in samples) < 600


def test_standard_error_of_a_full_table_matches_anova():
    sample = simulate_crossed_sample(np.random.default_rng(1))
    table = sample.value.reshape(12, 15)
    rows, columns = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    residual = np.square(table - rows - columns + table.mean()).sum() / (11 * 14)
    expected = rows.var(ddof=1) / 12 + columns.var(ddof=1) / 15 - residual / table.size
    assert means.estimate_mean(sample).standard_error ** 2 == pytest.approx(expected)


def test_interval_is_nan_for_one_listener_and_has_width_for_equal_votes():
    assert np.isnan(
        means.estimate_mean(simulate_crossed_sample(np.random.default_rng(0), listener_count=1)).interval
    ).all()
    low, high = means.estimate_mean(means.VoteSample(np.ones(9), *np.divmod(np.arange(9), 3))).interval
    assert low < 0.8
    assert high > 1.2


def test_holm_correction_is_monotonic_and_ignores_nan():
    assert means.apply_holm_correction(np.array([0.04, 0.01, np.nan, 0.03])) == pytest.approx(
        [0.06, 0.03, np.nan, 0.06], nan_ok=True
    )
