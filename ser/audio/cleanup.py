"""Preprocessing before measurement: level normalisation, silence removal and denoising."""

from collections.abc import Callable

import numpy as np
from scipy import signal, special

from ser.array_types import Float32Array, Waveform
from ser.audio.speech import compute_speech_probability, find_speech_spans, normalise

__all__ = ["DENOISERS", "denoise", "normalise", "remove_silence"]
_FRAME_LENGTH = 512
_EPSILON = 1e-20


def remove_silence(samples: Waveform) -> Waveform:
    """Return the speech spans of `samples`, concatenated, or all of `samples` if there is no speech."""
    spans = find_speech_spans(compute_speech_probability(samples))
    return np.concatenate([span.slice_waveform(samples) for span in spans]) if spans else samples


def _compute_subtraction_gain(snr: Float32Array) -> Float32Array:
    """Return the gain that subtracts the noise's magnitude from each bin's (Boll 1979)."""
    return np.asarray(1 - 1 / np.sqrt(snr + _EPSILON))


def _compute_wiener_gain(snr: Float32Array) -> Float32Array:
    """Return the fraction of each bin's smoothed power that is not noise, as browsers' noise suppression does."""
    return np.asarray(1 - 1.5 / (signal.lfilter([0.6], [1, -0.4], snr) + _EPSILON))


def _compute_mmse_gain(snr: Float32Array) -> Float32Array:
    """Return the MMSE amplitude gain (Ephraim and Malah 1984), with each prior SNR from the previous frame."""
    gains = []
    previous_snr = np.ones(len(snr))
    for posterior_snr in snr.T.clip(1e-6, 1e6):
        prior_snr = 0.98 * previous_snr + 0.02 * np.maximum(posterior_snr - 1, 0)
        v = posterior_snr * prior_snr / (1 + prior_snr)
        gains.append(
            np.sqrt(np.pi * v) / (2 * posterior_snr) * ((1 + v) * special.i0e(v / 2) + v * special.i1e(v / 2))
        )
        previous_snr = gains[-1] ** 2 * posterior_snr
    return np.column_stack(gains)


# Each function maps power over noise power, shape (bin_count, frame_count), to the gain of every bin.
_GAIN_FUNCTIONS: dict[str, Callable[[Float32Array], Float32Array]] = {
    "subtraction": _compute_subtraction_gain,
    "wiener": _compute_wiener_gain,
    "mmse": _compute_mmse_gain,
}
DENOISERS = tuple(_GAIN_FUNCTIONS)


def denoise(samples: Waveform, method: str = "wiener", *, floor_db: float = -20) -> Waveform:
    """Reduce stationary noise by `method`, one of `DENOISERS`. No bin's gain is below `floor_db`.

    The noise is estimated from the quietest fifth of the frames.
    """
    padded = np.pad(samples, (0, max(0, _FRAME_LENGTH - len(samples))))
    spectrum = signal.stft(padded, nperseg=_FRAME_LENGTH)[2]
    power = np.abs(spectrum) ** 2
    level = power.sum(axis=0)
    noise_power = power[:, level <= np.quantile(level, 0.2)].mean(axis=1, keepdims=True)
    gain = _GAIN_FUNCTIONS[method](power / (noise_power + _EPSILON)).clip(10 ** (floor_db / 20), 1)
    return np.asarray(signal.istft(spectrum * gain)[1][: len(samples)], np.float32)
