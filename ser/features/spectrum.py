"""Spectral shape features. `power` is a result of `compute_power_spectrogram`; each feature has a value per frame."""

import numpy as np

from ser.array_types import Float32Array
from ser.features.cepstra import BINS_HZ, get_mel_filters
from ser.features.frames import to_decibels

_EPSILON = np.float32(1e-20)


def _select_band(power: Float32Array, low_hz: float, high_hz: float) -> Float32Array:
    return power[:, slice(*np.searchsorted(BINS_HZ, [low_hz, high_hz]))]


def _normalize_power(power: Float32Array) -> Float32Array:
    return np.asarray(power / (power.sum(axis=1, keepdims=True) + _EPSILON))


def compute_loudness(power: Float32Array) -> Float32Array:
    """Return the sum of the cube roots of 26 mel bands, which approximates perceived loudness."""
    return np.asarray(np.cbrt(power @ get_mel_filters(26)).sum(axis=1))


def compute_centroid_hz(power: Float32Array) -> Float32Array:
    return _normalize_power(power) @ BINS_HZ


def compute_spread_hz(power: Float32Array) -> Float32Array:
    return np.sqrt(np.maximum(_normalize_power(power) @ BINS_HZ**2 - compute_centroid_hz(power) ** 2, 0))


def compute_rolloff_hz(power: Float32Array, fraction: float = 0.85) -> Float32Array:
    """Return the frequency below which `fraction` of the power lies."""
    cumulative_power = np.cumsum(power, axis=1)
    return BINS_HZ[(cumulative_power >= fraction * cumulative_power[:, -1:]).argmax(axis=1)]


def compute_flux(power: Float32Array) -> Float32Array:
    """Return the distance of each unit-length magnitude spectrum from the previous one, from 0 to √2."""
    magnitudes = np.sqrt(_normalize_power(power))
    deltas = np.diff(magnitudes, axis=0, prepend=magnitudes[:1])
    return np.asarray(np.sqrt(np.vecdot(deltas, deltas)))


def compute_flatness_db(power: Float32Array) -> Float32Array:
    """Return the geometric mean divided by the arithmetic mean: near 0 dB for noise, far lower for a tone."""
    return np.asarray(to_decibels(power).mean(axis=1) - to_decibels(power.mean(axis=1)))


def compute_entropy_bits(power: Float32Array) -> Float32Array:
    proportions = _normalize_power(power)
    return np.asarray(-np.vecdot(proportions, np.log2(proportions + _EPSILON)))


def compute_alpha_ratio_db(power: Float32Array) -> Float32Array:
    """Return the power from 1 to 5 kHz relative to that from 50 Hz to 1 kHz. It rises with vocal effort."""
    return to_decibels(_select_band(power, 1000, 5000).sum(axis=1)) - to_decibels(
        _select_band(power, 50, 1000).sum(axis=1)
    )


def compute_hammarberg_db(power: Float32Array) -> Float32Array:
    """Return the strongest peak below 2 kHz relative to the strongest from 2 to 5 kHz."""
    return to_decibels(_select_band(power, 0, 2000).max(axis=1)) - to_decibels(
        _select_band(power, 2000, 5000).max(axis=1)
    )


def compute_slope_db_per_khz(power: Float32Array, low_hz: float, high_hz: float) -> Float32Array:
    bins_khz = _select_band(BINS_HZ[None], low_hz, high_hz)[0] / 1000
    centred = bins_khz - bins_khz.mean()
    return np.asarray(to_decibels(_select_band(power, low_hz, high_hz)) @ centred / (centred @ centred))


def compute_harmonic_levels_db(
    power: Float32Array, f0_hz: Float32Array, target_hz: Float32Array
) -> Float32Array:
    """Return the levels of the harmonics nearest to `target_hz`, in its shape (frame_count, n).

    A level is NaN where `f0_hz` or `target_hz` is NaN.
    """
    bins = np.maximum(np.round(target_hz / f0_hz[:, None]), 1) * f0_hz[:, None] / BINS_HZ[1]
    nearest = np.nan_to_num(bins).round().astype(int).clip(1, len(BINS_HZ) - 2)
    peaks = np.max([np.take_along_axis(power, nearest + offset, axis=1) for offset in (-1, 0, 1)], axis=0)
    return np.where(np.isnan(bins), np.float32(np.nan), to_decibels(peaks))
