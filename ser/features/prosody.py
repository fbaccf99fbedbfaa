"""Whole-clip statistics of pitch, loudness, amplitude and the long-term spectrum."""

import numpy as np
from numpy.typing import ArrayLike

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.features.frames import HOP_LENGTH, compute_power_spectrogram
from ser.features.pitch import track_pitch

# The index of the proportion of voiced frames in the result of `compute_prosody_features`.
VOICED_PROPORTION_INDEX = 27
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_AMPLITUDE_QUANTILES = (0.05, 0.25, 0.9, 0.99, 0.999, 1)
_FFT_LENGTH = 1024
# Band edges in bins of 15.6 Hz: single bins at the bottom, where loudspeakers roll off, then a sixth of an octave.
_BAND_EDGES = np.unique(np.round(2 ** np.linspace(0, 9, 82)).astype(int))


def compute_prosody_features(speech: Waveform) -> Float32Array:
    """Return statistics of pitch (in octaves above 100 Hz), its deltas, periodicity, voicing and loudness."""
    track = track_pitch(speech)
    voiced = ~np.isnan(track.f0_hz)
    octaves = np.log2(track.f0_hz / 100)
    pitch_deltas = np.diff(octaves)
    level = np.log(np.square(speech[: len(voiced) * HOP_LENGTH]).reshape(-1, HOP_LENGTH).mean(axis=1) + 1e-9)
    level = np.convolve(level, np.ones(3) / 3, "valid")

    def compute_quantiles(values: np.ndarray) -> np.ndarray:
        values = values[~np.isnan(values)]
        return np.quantile(values, _QUANTILES) if len(values) else np.zeros(len(_QUANTILES))

    pitch_quantiles = compute_quantiles(octaves)
    third_medians = [compute_quantiles(third - pitch_quantiles[2])[2] for third in np.array_split(octaves, 3)]
    onsets_per_s = (np.diff(voiced.astype(int)) > 0).sum() * SAMPLE_RATE / len(speech)
    statistics: list[ArrayLike] = [
        pitch_quantiles,
        np.diff(pitch_quantiles),
        third_medians,
        compute_quantiles(20 * pitch_deltas),
        np.log(compute_quantiles(np.abs(np.diff(pitch_deltas))) + 1e-4),
        np.log(1.001 - compute_quantiles(track.periodicity[voiced])),
        [voiced.mean(), onsets_per_s],
        compute_quantiles(level),
        compute_quantiles(np.diff(level)),
    ]
    return np.concatenate(statistics, dtype=np.float32)


def compute_long_term_spectrum(speech: Waveform) -> Float32Array:
    """Return the log power of each band, averaged over the quietest, middle and loudest third of the frames."""
    bands = np.add.reduceat(
        compute_power_spectrogram(speech, _FFT_LENGTH, _FFT_LENGTH // 2), _BAND_EDGES[:-1], axis=1
    )
    ordered = np.log(bands[np.argsort(bands.sum(axis=1))] + 1e-6)
    return np.concatenate([third.mean(axis=0) for third in np.array_split(ordered, 3)])


def compute_amplitude_statistics(speech: Waveform) -> Float32Array:
    """Return statistics of the amplitude distribution, which reveal clipping, limiting and gating."""
    amplitudes = np.sort(np.abs(speech)) / (speech.std() + 1e-9)
    quantiles = amplitudes[(np.array(_AMPLITUDE_QUANTILES) * (len(amplitudes) - 1)).astype(int)]
    thresholds = quantiles[-2] * np.array([0.97, 0.85, 0.6])
    near_peak_fractions = 1 - np.searchsorted(amplitudes, thresholds) / len(amplitudes)
    kurtosis = np.square(np.square(amplitudes)).mean()
    return np.log(np.r_[quantiles + 1e-4, near_peak_fractions, kurtosis + 1e-4], dtype=np.float32)
