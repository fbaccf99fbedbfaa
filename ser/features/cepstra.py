"""Spectra on mel, linear, constant-Q, gammatone and Bark scales, and their cepstral coefficients."""

from functools import cache

import numpy as np
import scipy

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.window_functions import get_hann_window
from ser.features.frames import FRAME_LENGTH, HOP_LENGTH, compute_power_spectrogram, frame, pre_emphasise
from ser.features.linear_prediction import compute_autocorrelation, compute_lpc_cepstra

BINS_HZ = np.linspace(0, SAMPLE_RATE / 2, FRAME_LENGTH // 2 + 1, dtype=np.float32)
BAND_COUNT = 40
_CQ_MIN_HZ = 61.0
_CQ_OCTAVES = 7
_CQ_BINS_PER_OCTAVE = 24
_PLP_ORDER = 12


def compute_log_energies(energies: Float32Array) -> Float32Array:
    return np.asarray(np.log(energies + 1e-10))


def compute_cepstra(energies: Float32Array, coefficient_count: int) -> Float32Array:
    """Return the first `coefficient_count` DCT coefficients of the log of the band `energies`."""
    return np.asarray(
        scipy.fft.dct(compute_log_energies(energies), norm="ortho")[..., :coefficient_count], np.float32
    )


def append_deltas(static: Float32Array, *, normalise: bool = True) -> Float32Array:
    """Return the `static` coefficients, their deltas and their double deltas, side by side.

    `normalise` subtracts each static coefficient's mean, which removes the microphone's frequency response.
    """
    delta = np.gradient(static, axis=0)
    if normalise:
        static = static - static.mean(axis=0)
    return np.hstack([static, delta, np.gradient(delta, axis=0)], dtype="f4")


def _build_triangular_filters(edges_hz: np.ndarray, bins_hz: Float32Array = BINS_HZ) -> Float32Array:
    """Return filters of shape (bin_count, band_count), each of which spans three successive `edges_hz`."""
    position = np.interp(bins_hz, edges_hz, np.arange(len(edges_hz)))[:, None]
    return np.maximum(0, 1 - np.abs(position - np.arange(1, len(edges_hz) - 1))).astype(np.float32)


def _compute_mel_edges_hz(band_count: int) -> np.ndarray:
    """Return the band edges on Slaney's mel scale: linear up to 1 kHz (15 mel), and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / step, band_count + 2)
    return np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))


def compute_mel_centres_hz(band_count: int) -> Float32Array:
    return _compute_mel_edges_hz(band_count)[1:-1].astype(np.float32)


@cache
def get_mel_filters(band_count: int = BAND_COUNT, fft_length: int = FRAME_LENGTH) -> Float32Array:
    """Return triangular filters of equal area, shape (bin_count, band_count).

    They equal librosa's, but importing librosa takes a second.
    """
    edges_hz = _compute_mel_edges_hz(band_count)
    bins_hz = np.linspace(0, SAMPLE_RATE / 2, fft_length // 2 + 1, dtype=np.float32)
    return np.asarray(
        _build_triangular_filters(edges_hz, bins_hz) * 2 / (edges_hz[2:] - edges_hz[:-2]), np.float32
    )


def compute_mel_spectrogram(waveform: Waveform, band_count: int = 64, hop: int = HOP_LENGTH) -> Float32Array:
    """Return the power in each mel band, shape (frame_count, band_count)."""
    return compute_power_spectrogram(waveform, FRAME_LENGTH, hop) @ get_mel_filters(band_count)


def compute_static_mfcc(waveform: Waveform, coefficient_count: int) -> Float32Array:
    """Return the cepstra of 40 mel filters.

    Like every `compute_static_*` function, it returns shape (frame_count, coefficient_count).
    """
    return compute_cepstra(compute_mel_spectrogram(pre_emphasise(waveform), BAND_COUNT), coefficient_count)


def compute_static_lfcc(waveform: Waveform, coefficient_count: int) -> Float32Array:
    """Return the cepstra of 40 linearly spaced triangular filters."""
    filters = _build_triangular_filters(np.linspace(0, SAMPLE_RATE / 2, BAND_COUNT + 2))
    return compute_cepstra(compute_power_spectrogram(pre_emphasise(waveform)) @ filters, coefficient_count)


def compute_static_cqcc(waveform: Waveform, coefficient_count: int, hop: int = HOP_LENGTH) -> Float32Array:
    """Return the constant-Q cepstra. The log spectrum is first resampled to linear spacing."""
    import librosa

    cqt_options = {
        "fmin": _CQ_MIN_HZ,
        "n_bins": _CQ_OCTAVES * _CQ_BINS_PER_OCTAVE,
        "bins_per_octave": _CQ_BINS_PER_OCTAVE,
    }
    # The lowest filters are longer than a short clip.
    padded = np.pad(waveform, (0, max(0, SAMPLE_RATE + 1000 - len(waveform))))
    power = (
        np.abs(librosa.cqt(padded, sr=SAMPLE_RATE, hop_length=hop, **cqt_options)).T[: len(waveform) // hop]
        ** 2
    )
    centres_hz = librosa.cqt_frequencies(**cqt_options)
    linear_hz = np.linspace(centres_hz[0], centres_hz[-1], 512)
    return compute_cepstra(
        np.exp([np.interp(linear_hz, centres_hz, row) for row in compute_log_energies(power)]),
        coefficient_count,
    )


def compute_static_gfcc(waveform: Waveform, coefficient_count: int) -> Float32Array:
    """Return the DCT of the cube roots of 40 fourth-order gammatone filters' magnitudes, evenly spaced in ERB."""
    corner_hz = 228.8
    centres_hz = np.geomspace(50 + corner_hz, SAMPLE_RATE / 2 + corner_hz, BAND_COUNT) - corner_hz
    widths_hz = 1.019 * 24.7 * (1 + centres_hz / corner_hz)
    filters = (1 + ((BINS_HZ[:, None] - centres_hz) / widths_hz) ** 2) ** -4
    loudness = (compute_power_spectrogram(waveform) @ filters) ** (1 / 6)
    return np.asarray(scipy.fft.dct(loudness, norm="ortho")[:, :coefficient_count], np.float32)


def compute_static_lpcc(waveform: Waveform, coefficient_count: int) -> Float32Array:
    """Return the cepstra of a 16-pole model of each frame."""
    return compute_lpc_cepstra(
        compute_autocorrelation(
            frame(pre_emphasise(waveform), FRAME_LENGTH, HOP_LENGTH) * get_hann_window(FRAME_LENGTH), 16
        ),
        coefficient_count,
    )


def compute_static_plp(waveform: Waveform, coefficient_count: int) -> Float32Array:
    """Return perceptual linear prediction cepstra (Hermansky 1990): 12 poles fitted to critical-band loudness."""
    bins_bark = 6 * np.arcsinh(BINS_HZ / 600)
    centres_bark = np.linspace(0, bins_bark[-1], 21)
    distance_bark = bins_bark[:, None] - centres_bark
    masking = 10 ** np.minimum(0, np.minimum(distance_bark + 0.5, -2.5 * (distance_bark - 0.5)))
    squared_hz = (600 * np.sinh(centres_bark / 6)) ** 2
    sensitivity = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    loudness = np.cbrt(compute_power_spectrogram(waveform) @ masking * sensitivity + 1e-12)
    # Half of each outer band lies beyond the spectrum, so its neighbour's value replaces it.
    loudness = np.pad(loudness[:, 1:-1], ((0, 0), (1, 1)), "edge")
    return compute_lpc_cepstra(scipy.fft.irfft(loudness)[:, : _PLP_ORDER + 1], coefficient_count)


def compute_mfcc(waveform: Waveform, coefficient_count: int = 20, *, normalise: bool = True) -> Float32Array:
    """Return MFCCs with deltas every 10 ms, shape (frame_count, 3·coefficient_count)."""
    return append_deltas(compute_static_mfcc(waveform, coefficient_count), normalise=normalise)


def compute_lfcc(waveform: Waveform, coefficient_count: int = 40) -> Float32Array:
    """Return LFCCs with deltas every 10 ms, shape (frame_count, 3·coefficient_count)."""
    return append_deltas(compute_static_lfcc(waveform, coefficient_count))


def compute_cqcc(waveform: Waveform, coefficient_count: int = 30) -> Float32Array:
    """Return CQCCs with deltas every 12 ms, shape (frame_count, 3·coefficient_count)."""
    return append_deltas(compute_static_cqcc(waveform, coefficient_count, hop=192))
