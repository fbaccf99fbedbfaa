"""Splits a signal into overlapping frames, and computes their spectra."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from ser.array_types import Float32Array, Waveform
from ser.audio.window_functions import get_hann_window

# Every track has one value each 10 ms, and most are measured over 32 ms.
HOP_LENGTH = 160
FRAME_LENGTH = 512
# The window functions that a user can choose, and SciPy's name for each.
WINDOWS = {"Hann": "hann", "Hamming": "hamming", "Blackman": "blackman", "Rectangular": "boxcar"}


def frame(samples: Waveform, length: int, hop: int) -> Float32Array:
    """Return frames of shape (len(samples) // hop, length). Frame i is centred on sample i·hop."""
    padded = np.pad(samples, length // 2, "reflect")
    return sliding_window_view(padded, length)[::hop][: len(samples) // hop]


def compute_power_spectrum(windowed: Float32Array, fft_length: int | None = None) -> Float32Array:
    """Return the squared FFT magnitudes along the last axis, which is zero-padded to `fft_length`."""
    spectrum = scipy.fft.rfft(windowed, fft_length)
    return np.asarray(spectrum.real**2 + spectrum.imag**2, np.float32)


def compute_power_spectrogram(
    waveform: Waveform, length: int = FRAME_LENGTH, hop: int = HOP_LENGTH
) -> Float32Array:
    """Return the squared FFT magnitudes of Hann-windowed frames, shape (frame_count, length // 2 + 1)."""
    return compute_power_spectrum(frame(waveform, length, hop) * get_hann_window(length))


def pre_emphasise(samples: Waveform, coefficient: float = 0.97) -> Waveform:
    """Return x[n] - coefficient·x[n-1], which boosts the high frequencies."""
    return np.concatenate([samples[:1], samples[1:] - coefficient * samples[:-1]])


def to_decibels(power: np.ndarray) -> Float32Array:
    """Return 10·log10(power), with a floor of -120 dB."""
    return np.asarray(10 * np.log10(np.maximum(power, 1e-12)), np.float32)


def interpolate_peak(
    left: np.ndarray, centre: np.ndarray, right: np.ndarray
) -> tuple[Float32Array, Float32Array]:
    """Fit a parabola to three adjacent values, and return its vertex's offset from `centre` and its height."""
    offset = (0.5 * (right - left) / np.maximum(2 * centre - left - right, 1e-6)).clip(-0.5, 0.5)
    return offset, centre + 0.25 * (right - left) * offset
