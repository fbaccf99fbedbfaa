"""Whole-clip statistics of tracks. NaN frames are excluded, and a statistic of no frames is NaN."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.audio.speech import find_runs
from ser.features import rhythm
from ser.features.rhythm import FRAME_S

Statistics = dict[str, float]
_PERCENTILES = (1, 20, 25, 50, 75, 80, 99)


def _drop_nans(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)].astype(np.float64)


def compute_mean_and_std(name: str, values: np.ndarray, weights: np.ndarray | None = None) -> Statistics:
    defined_values = _drop_nans(values)
    weights = np.ones(len(defined_values)) if weights is None else weights[~np.isnan(values)]
    total_weight = float(weights.sum()) or np.nan
    mean = float(weights @ defined_values) / total_weight
    variance = float(weights @ (defined_values - mean) ** 2) / total_weight
    return {f"{name}_mean": mean, f"{name}_sd": variance**0.5}


def compute_moments(
    columns: Mapping[str, Float32Array], frame_mask: NDArray[np.bool_], suffix: str = ""
) -> Statistics:
    """Return each column's mean and standard deviation over `frame_mask`. `suffix` follows the column's name."""
    return {
        key: value
        for name, values in columns.items()
        for key, value in compute_mean_and_std(f"{name}_{suffix}".rstrip("_"), values[frame_mask]).items()
    }


def _compute_run_means(values: np.ndarray) -> np.ndarray:
    """Return the mean of each run of positive `values`."""
    starts, ends = np.array(find_runs(values > 0), int).reshape(-1, 2).T
    return np.asarray(np.add.reduceat(np.fmax(values, 0), starts) / (ends - starts))


def compute_contour_statistics(name: str, values: Float32Array) -> Statistics:
    """Return the level and range of `values`, and the slopes per second of their rises and falls."""
    defined_values = _drop_nans(values)
    low, median, high = np.percentile(defined_values, (20, 50, 80)) if len(defined_values) else [np.nan] * 3
    deltas_per_s = np.diff(values[:-2] + values[1:-1] + values[2:]) / (3 * FRAME_S)
    rises = _compute_run_means(deltas_per_s)
    falls = _compute_run_means(-deltas_per_s)
    levels = {f"{name}_p20": low, f"{name}_p50": median, f"{name}_p80": high, f"{name}_range": high - low}
    slopes = compute_mean_and_std(f"{name}_rise_per_s", rises) | compute_mean_and_std(
        f"{name}_fall_per_s", falls
    )
    return compute_mean_and_std(name, values) | levels | slopes


def compute_timing_statistics(intensity_db: Float32Array, voiced: NDArray[np.bool_]) -> Statistics:
    """Return rates over the time from the first active frame to the last, so that outer silence has no effect."""
    active_indices = np.flatnonzero(rhythm.find_active_frames(intensity_db))
    span = slice(active_indices[0], active_indices[-1] + 1) if len(active_indices) else slice(0, 0)
    span_s = (span.stop - span.start) * FRAME_S or np.nan
    pauses_s = rhythm.compute_pause_durations_s(intensity_db)
    syllable_count = len(rhythm.find_syllable_nuclei(intensity_db, voiced))
    voiced_s, unvoiced_s = (
        np.array([(end - start) * FRAME_S for start, end in find_runs(mask)])
        for mask in (voiced[span], ~voiced[span])
    )
    return {
        "syllables_per_s": syllable_count / span_s,
        "articulation_per_s": syllable_count / (span_s - pauses_s.sum()),
        "pauses_per_min": 60 * len(pauses_s) / span_s,
        "pause_percent": 100 * pauses_s.sum() / span_s,
        "voiced_runs_per_s": len(voiced_s) / span_s,
        **compute_mean_and_std("voiced_run_s", voiced_s),
        **compute_mean_and_std("unvoiced_run_s", unvoiced_s),
        "level_db": 10 * np.log10(np.mean(10 ** (intensity_db[span] / 10)))
        if len(active_indices)
        else np.nan,
    }


def _compute_row_functionals(rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return 28 statistics of each of `rows`, which must have at least three columns."""
    mean = rows.mean(axis=1)
    sd = rows.std(axis=1)
    z_scores = (rows - mean[:, None]) / (sd[:, None] + 1e-9)
    squares = z_scores * z_scores
    deltas = np.diff(rows)
    percentiles = dict(
        zip(
            (f"p{percent}" for percent in _PERCENTILES),
            np.percentile(rows, _PERCENTILES, axis=1),
            strict=True,
        )
    )
    value_range = percentiles["p99"] - percentiles["p1"]
    time = np.linspace(-1, 1, rows.shape[1])
    basis = np.vander(time, 3)
    coefficients = rows @ np.linalg.pinv(basis).T
    is_peak = (deltas[:, :-1] > 0) & (deltas[:, 1:] <= 0)
    fractions_above = {
        f"share_above_{percent}": (rows > (percentiles["p1"] + value_range * percent / 100)[:, None]).mean(
            axis=1
        )
        for percent in (25, 50, 75, 90)
    }
    return {
        "mean": mean,
        "sd": sd,
        "rms": np.hypot(mean, sd),
        "skew": (squares * z_scores).mean(axis=1),
        "kurtosis": (squares * squares).mean(axis=1),
        **percentiles,
        "iqr": percentiles["p75"] - percentiles["p25"],
        "span": value_range,
        "slope": coefficients[:, 1],
        "curve": coefficients[:, 0],
        "fit_error": (rows - coefficients @ basis.T).std(axis=1),
        "at_max": time[rows.argmax(axis=1)],
        "at_min": time[rows.argmin(axis=1)],
        **fractions_above,
        "share_rising": (deltas > 0).mean(axis=1),
        "step_mean": np.abs(deltas).mean(axis=1),
        "peaks_per_s": is_peak.mean(axis=1) / FRAME_S,
        "peak_height": np.vecdot(rows[:, 1:-1] - mean[:, None], is_peak) / np.maximum(is_peak.sum(axis=1), 1),
        "memory_10_ms": (z_scores[:, 1:] * z_scores[:, :-1]).mean(axis=1),
    }


def compute_functionals(columns: Mapping[str, Float32Array], frame_mask: NDArray[np.bool_]) -> Statistics:
    """Return 28 statistics of each column, and of its deltas, over the frames in `frame_mask`."""
    series: dict[str, np.ndarray] = {}
    for name, values in columns.items():
        series |= {name: values[frame_mask], f"{name}_delta": np.gradient(values)[frame_mask]}
    # Columns with the same number of defined values are processed as one matrix.
    groups_by_length: dict[int, dict[str, np.ndarray]] = {}
    for name, values in series.items():
        defined_values = values[~np.isnan(values)]
        groups_by_length.setdefault(len(defined_values), {})[name] = defined_values
    items_by_name: dict[str, Iterable[tuple[str, float]]] = {}
    for length, group in groups_by_length.items():
        is_long_enough = length >= 3
        rows = np.array(list(group.values()), np.float64) if is_long_enough else np.zeros((len(group), 3))
        results = _compute_row_functionals(rows)
        table = np.column_stack(list(results.values()))
        if not is_long_enough:
            table[:] = np.nan
        for name, row in zip(group, table.tolist(), strict=True):
            items_by_name[name] = zip(results, row, strict=True)
    return {f"{name}_{key}": value for name in series for key, value in items_by_name[name]}
