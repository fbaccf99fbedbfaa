"""Resynthesises audio from MFCCs, so that a listener can hear what they preserve."""

import numpy as np
from scipy import fft, signal

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.window_functions import get_hann_window
from ser.features.cepstra import BAND_COUNT, BINS_HZ, compute_mel_centres_hz, get_mel_filters
from ser.features.frames import FRAME_LENGTH, HOP_LENGTH


def to_log_mel_energies(coefficients: Float32Array) -> Float32Array:
    """Return the log mel energies that the truncated cepstrum `coefficients` describes."""
    return np.asarray(fft.idct(coefficients, n=BAND_COUNT, norm="ortho"))


def synthesize_from_mfcc(coefficients: Float32Array, f0_hz: Float32Array | None = None) -> Waveform:
    """Filter a source signal by `coefficients`, shape (frame_count, coefficient_count).

    The source is noise, which sounds like a whisper. With `f0_hz`, it is a pulse train in the voiced frames.
    """
    length = len(coefficients) * HOP_LENGTH
    source = np.random.default_rng(0).standard_normal(length, np.float32)
    if f0_hz is not None:
        cycles = np.repeat(np.nan_to_num(f0_hz), HOP_LENGTH) / SAMPLE_RATE
        pulses = np.diff(np.floor(np.cumsum(cycles, dtype=np.float64)), prepend=0)
        source = np.where(cycles > 0, pulses / np.sqrt(cycles + 1e-12), source)
    densities = to_log_mel_energies(coefficients) - np.log(get_mel_filters().sum(axis=0))
    bands_to_bins = np.array(
        [np.interp(BINS_HZ, compute_mel_centres_hz(BAND_COUNT), band) for band in np.eye(BAND_COUNT)]
    )
    gains = np.sqrt(np.exp(densities @ bands_to_bins) / np.square(get_hann_window(FRAME_LENGTH)).sum())
    stft_options = {"nperseg": FRAME_LENGTH, "noverlap": FRAME_LENGTH - HOP_LENGTH}
    spectrum = signal.stft(source, **stft_options)[2]
    frame_gains = gains.T.take(range(spectrum.shape[1]), axis=1, mode="clip")
    filtered = signal.istft(spectrum * frame_gains, **stft_options)[1]
    # The coefficients describe the pre-emphasised signal, so the emphasis is inverted.
    return np.asarray(signal.lfilter([1], [1, -0.97], filtered[:length]), np.float32)
