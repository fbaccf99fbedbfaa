"""Teager energy: its profile over a few pulses, its cepstrum (TECC), and the stress measures of Zhou et al. (2001)."""

import numpy as np
import scipy

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.features.cepstra import BAND_COUNT, append_deltas, compute_cepstra
from ser.features.frames import HOP_LENGTH, compute_power_spectrum, frame, pre_emphasise
from ser.features.pitch import track_pitch

CRITICAL_EDGES_HZ = np.array(
    [100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700]
)
_FRAME_LENGTH = 400


def compute_teager_energy(waveform: Waveform) -> Float32Array:
    """Return x[n]² - x[n-1]·x[n+1] along the last axis, which becomes two samples shorter."""
    return waveform[..., 1:-1] ** 2 - waveform[..., :-2] * waveform[..., 2:]


def _compute_padded_energy(rows: np.ndarray) -> np.ndarray:
    """Return the Teager energy of each row, padded to the row's length."""
    return np.pad(compute_teager_energy(rows), ((0, 0), (1, 1)), "edge")


def apply_gabor_filters(
    waveform: Waveform, centres_hz: np.ndarray, widths_hz: np.ndarray | float
) -> Float32Array:
    """Apply Gaussian band-pass filters, `widths_hz` wide at half height. Return shape (band_count, n)."""
    length = waveform.shape[-1]
    fft_length = scipy.fft.next_fast_len(length + 512, real=True)
    distance = ((scipy.fft.rfftfreq(fft_length, 1 / SAMPLE_RATE)[:, None] - centres_hz) / widths_hz).T.astype(
        np.float32
    )
    # Gains below 2^-40 are negligible, and denormal numbers are slow to multiply.
    gains = np.exp2(-np.minimum(4 * distance**2, 40))
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(waveform, fft_length) * gains, fft_length)[:, :length])


def compute_teager_db(waveform: Waveform) -> Float32Array:
    """Return the mean Teager energy of each 20 ms frame, in dB."""
    energy = frame(_compute_padded_energy(waveform[None])[0], 2 * HOP_LENGTH, HOP_LENGTH).mean(axis=1)
    return np.asarray(10 * np.log10(np.abs(energy) + 1e-12))


def compute_static_tecc(waveform: Waveform, coefficient_count: int) -> Float32Array:
    """Return cepstra of the Teager energy in 40 linearly spaced bands, shape (frame_count, coefficient_count)."""
    spacing_hz = SAMPLE_RATE / 2 / BAND_COUNT
    bands = apply_gabor_filters(
        pre_emphasise(waveform), (np.arange(BAND_COUNT) + 0.5) * spacing_hz, spacing_hz
    )
    energies = np.column_stack(
        [frame(energy, 2 * HOP_LENGTH, HOP_LENGTH).mean(axis=1) for energy in _compute_padded_energy(bands)]
    )
    return compute_cepstra(np.abs(energies), coefficient_count)


def compute_tecc(waveform: Waveform) -> Float32Array:
    """Return 40 coefficients with their deltas every 10 ms, shape (frame_count, 120)."""
    return append_deltas(compute_static_tecc(waveform, BAND_COUNT))


def compute_teager_profile(speech: Waveform, duration_s: float = 0.05) -> Float32Array:
    """Return the Teager energy around 1 kHz in the clearest vowel of `speech`, scaled to a peak of 1."""
    periodicity = track_pitch(speech).periodicity
    clarity = periodicity**4 * frame(speech, 2 * HOP_LENGTH, HOP_LENGTH).std(axis=1)
    length = int(duration_s * SAMPLE_RATE)
    centre = HOP_LENGTH * int(np.convolve(clarity, np.ones(length // HOP_LENGTH), "same").argmax())
    start = min(max(centre - length // 2, 0), len(speech) - length - 2)
    context_start = max(start - SAMPLE_RATE, 0)
    band = apply_gabor_filters(speech[context_start : start + SAMPLE_RATE], np.array([1000]), 1200)[0]
    energy = compute_teager_energy(band[start - context_start : start - context_start + length + 2])
    return np.asarray(energy / np.maximum(energy.max(), 1e-12))


def compute_fm_variation_hz(waveform: Waveform, f0_hz: float) -> Float32Array:
    """Return TEO-FM-Var: each frame's standard deviation of the frequency of the band around `f0_hz`."""
    band = apply_gabor_filters(waveform, np.array([f0_hz]), f0_hz).astype(np.float64)
    energy = np.abs(_compute_padded_energy(band)[0]) + 1e-24
    derivative_energy = np.abs(_compute_padded_energy(np.gradient(band, axis=1))[0]) + 1e-24
    frequency_hz = np.arcsin(np.sqrt(np.minimum(derivative_energy / energy, 1))) * SAMPLE_RATE / (2 * np.pi)
    return np.asarray(
        frame(np.minimum(frequency_hz, 2 * f0_hz), _FRAME_LENGTH, HOP_LENGTH).std(axis=1), np.float32
    )


def _compute_envelope_areas(energies: Float32Array) -> Float32Array:
    """Return the area under the envelope of each frame's normalised autocorrelation: 1 for steady energy."""
    areas = []
    for energy in energies:
        frames = frame(energy, _FRAME_LENGTH, HOP_LENGTH)
        frames = np.asarray(frames / (np.abs(frames).max(axis=1, keepdims=True) + np.float32(1e-30)))
        reversed_lags = scipy.fft.irfft(compute_power_spectrum(frames, 2 * _FRAME_LENGTH))[
            :, _FRAME_LENGTH - 1 :: -1
        ]
        areas.append(
            2 * np.maximum.accumulate(reversed_lags, axis=1).mean(axis=1) / (reversed_lags[:, -1] + 1e-12)
        )
    return np.column_stack(areas)


def compute_auto_envelope(waveform: Waveform, f0_hz: float) -> Float32Array:
    """Return TEO-Auto-Env, shape (frame_count, 4): the steadiness of four 1 kHz bands' modulation at `f0_hz`."""
    energies = _compute_padded_energy(apply_gabor_filters(waveform, np.arange(500, 4000, 1000), 1000))
    return _compute_envelope_areas(apply_gabor_filters(energies, np.array([f0_hz]), f0_hz / 2**0.5))


def compute_critical_band_envelope(waveform: Waveform) -> Float32Array:
    """Return TEO-CB-Auto-Env, shape (frame_count, 16): the steadiness of the energy in 16 critical bands."""
    widths_hz = np.diff(CRITICAL_EDGES_HZ)
    return _compute_envelope_areas(
        _compute_padded_energy(
            apply_gabor_filters(waveform, CRITICAL_EDGES_HZ[1:] - widths_hz / 2, widths_hz)
        )
    )
