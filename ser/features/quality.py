"""Voice quality: the regularity of the glottal pulses, the noise between them, and the speed of closure."""

import numpy as np
import scipy
from numpy.typing import NDArray

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.speech import find_runs
from ser.audio.window_functions import get_hann_window
from ser.features.frames import FRAME_LENGTH, HOP_LENGTH, frame, interpolate_peak, pre_emphasise
from ser.features.linear_prediction import compute_autocorrelation, compute_inverse_filter

# Adjacent cycles that differ by more than these factors are a voice break, and do not count as jitter or shimmer.
_MAX_PERIOD_RATIO = 1.3
_MAX_AMPLITUDE_RATIO = 1.6
_MAX_PERIOD = 0.02 * SAMPLE_RATE
_PADDING = 1024
# One period of a 75 Hz voice, in samples.
_TEMPLATE_LENGTH = 213


def find_pulses(waveform: Waveform, f0_hz: Float32Array) -> NDArray[np.float64]:
    """Return the positions of the glottal pulses, in fractional samples.

    The search starts at the peak in the middle of each voiced run, and finds each cycle where it correlates best
    with the previous one.
    """
    padded = np.pad(waveform.astype(np.float64), _PADDING)
    # A small energy floor in every sample prevents division by zero in digital silence.
    squares = padded**2
    cumulative_energy = np.concatenate([[0], np.cumsum(squares + 1e-14 * squares.sum())])
    periods = (SAMPLE_RATE / f0_hz).tolist()
    pulses = []
    for start_frame, end_frame in find_runs(~np.isnan(f0_hz)):
        half_period = round(periods[(start_frame + end_frame) // 2] / 2)
        middle = _PADDING + (start_frame + end_frame - 1) * HOP_LENGTH // 2
        peak = (
            middle - half_period + int(np.abs(padded[middle - half_period : middle + half_period]).argmax())
        )
        pulses.append(float(peak))
        start = _PADDING + (start_frame - 0.5) * HOP_LENGTH
        stop = _PADDING + (end_frame - 0.5) * HOP_LENGTH
        for direction in (-1, 1):
            position = float(peak)
            while start < position < stop:
                period = periods[start_frame + int((position - start) / HOP_LENGTH)]
                lag, correlation = _find_next_cycle(
                    padded, cumulative_energy, int(position + 0.5), direction * period
                )
                position += lag
                min_correlation = 0.3 if start < position < stop else 0.7
                if correlation > min_correlation:
                    pulses.append(position)
    return np.sort(pulses) - _PADDING


def _find_next_cycle(
    waveform: np.ndarray, cumulative_energy: np.ndarray, centre: int, period: float
) -> tuple[float, float]:
    """Return the lag, from 0.8 to 1.25 periods, at which the cycle around `centre` recurs, and its correlation.

    A negative `period` searches backwards.
    """
    cycle_length = round(abs(period))
    start = centre - cycle_length // 2
    min_lag, max_lag = sorted([round(0.8 * period), round(1.25 * period)])
    low = start + min_lag - 1
    high = start + max_lag + 2
    cycle = waveform[start : start + cycle_length]
    scores = np.correlate(waveform[low : high + cycle_length - 1], cycle)
    scores /= np.sqrt(
        cumulative_energy[low + cycle_length : high + cycle_length] - cumulative_energy[low:high]
    )
    best_index = int(scores[1:-1].argmax())
    left, peak, right = scores[best_index : best_index + 3].tolist()
    if peak <= left or peak <= right:
        return period, 0.0
    offset = 0.5 * (right - left) / (2 * peak - left - right)
    cycle_energy = cumulative_energy.item(start + cycle_length) - cumulative_energy.item(start)
    return min_lag + best_index + offset, peak / cycle_energy**0.5


def _compute_differences(values: np.ndarray, max_ratio: float) -> np.ndarray:
    """Return the absolute difference of adjacent `values`, or NaN where their ratio exceeds `max_ratio`."""
    low, high = np.sort([values[:-1], values[1:]], axis=0)
    return np.where(high <= max_ratio * low, high - low, np.nan)


def compute_jitter_and_shimmer(waveform: Waveform, f0_hz: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Return each frame's jitter and shimmer in percent, from the cycles that end in it, or NaN if none does."""
    pulses = find_pulses(waveform, f0_hz)
    periods = np.diff(pulses)
    periods[periods > _MAX_PERIOD] = np.nan
    jitter = _compute_differences(periods, _MAX_PERIOD_RATIO) / ((periods[:-1] + periods[1:]) / 2)

    # A cycle's amplitude is the RMS within a fifth of a period of its pulse.
    radius = np.where(np.isnan(jitter), np.nan, (periods[:-1] + periods[1:]) / 10)[:, None]
    max_radius = int(np.nanmax(radius, initial=0)) + 1
    indices = pulses[1:-1, None].round().astype(int) + np.arange(-max_radius, max_radius + 1)
    window = np.square(
        0.5 + 0.5 * np.cos(np.pi * ((indices - pulses[1:-1, None]) / radius).clip(-1, 1), dtype="f4")
    )
    amplitudes = (
        np.sqrt(np.vecdot(waveform.take(indices, mode="clip") ** 2, window) / window.sum(axis=1)) + 1e-12
    )
    shimmer = _compute_differences(amplitudes, _MAX_AMPLITUDE_RATIO) / (
        (amplitudes[:-1] + amplitudes[1:]) / 2
    )

    def average_by_frame(positions: np.ndarray, values: np.ndarray) -> Float32Array:
        is_defined = ~np.isnan(values)
        frame_indices = (positions[is_defined] / HOP_LENGTH).round().astype(int).clip(0, len(f0_hz) - 1)
        counts = np.bincount(frame_indices, minlength=len(f0_hz))
        sums = np.bincount(frame_indices, values[is_defined], len(f0_hz))
        return np.where(counts > 0, 100 * sums / np.maximum(counts, 1), np.nan).astype(np.float32)

    return average_by_frame(pulses[1:-1], jitter), average_by_frame(pulses[2:-1], shimmer)


def compute_hnr_db(waveform: Waveform, frame_mask: NDArray[np.bool_]) -> Float32Array:
    """Return the harmonics-to-noise ratio r / (1 - r) in dB, or NaN for the frames outside `frame_mask`.

    r is the peak correlation of a frame's first 13 ms with the rest of the frame.
    """
    frames = frame(waveform, FRAME_LENGTH, HOP_LENGTH)[frame_mask]
    frames -= frames.mean(axis=1, keepdims=True)
    lag_count = FRAME_LENGTH - _TEMPLATE_LENGTH
    products = scipy.fft.irfft(
        scipy.fft.rfft(frames) * scipy.fft.rfft(frames[:, :_TEMPLATE_LENGTH], FRAME_LENGTH).conj()
    )[:, :lag_count]
    cumulative_energy = np.cumsum(np.square(frames), axis=1)
    energies = np.maximum(
        cumulative_energy[:, _TEMPLATE_LENGTH - 1 : -1]
        - np.pad(cumulative_energy[:, : lag_count - 1], ((0, 0), (1, 0))),
        0,
    )
    correlation = products / np.sqrt(energies * energies[:, :1] + 1e-24)
    is_peak = (correlation[:, 1:-1] > correlation[:, :-2]) & (correlation[:, 1:-1] >= correlation[:, 2:])
    peaks = np.where(is_peak, correlation[:, 1:-1], -1)
    peak_indices = peaks.argmax(axis=1)[:, None] + np.arange(3)
    max_correlation = interpolate_peak(*np.take_along_axis(correlation, peak_indices, axis=1).T)[1]
    max_correlation = np.minimum(max_correlation, 1 / np.maximum(max_correlation, 1)).clip(1e-2, 1 - 1e-6)
    ratios_db = np.full(len(frame_mask), np.nan, np.float32)
    ratios_db[frame_mask] = 10 * np.log10(max_correlation / (1 - max_correlation))
    return ratios_db


def compute_naq(waveform: Waveform, f0_hz: Float32Array) -> Float32Array:
    """Return the normalised amplitude quotient (Alku et al. 2002), which is higher for a breathier voice.

    It is the glottal flow's peak-to-peak amplitude, divided by its steepest slope and by the period, and is low
    for a pressed voice. The slope is the residual after inverse filtering with the vocal tract, an 18-pole model
    of the pre-emphasised frame.
    """
    voiced = ~np.isnan(f0_hz)
    tract_filter = compute_inverse_filter(
        compute_autocorrelation(
            frame(pre_emphasise(waveform), FRAME_LENGTH, HOP_LENGTH)[voiced] * get_hann_window(FRAME_LENGTH),
            18,
        )
    )
    slope = scipy.fft.irfft(
        scipy.fft.rfft(frame(waveform, FRAME_LENGTH, HOP_LENGTH)[voiced])
        * scipy.fft.rfft(tract_filter, FRAME_LENGTH)
    )
    period = SAMPLE_RATE / f0_hz[voiced]
    cycle_mask = np.abs(np.arange(FRAME_LENGTH) - FRAME_LENGTH // 2) <= period[:, None] / 2
    slope = cycle_mask * (slope - (np.vecdot(slope, cycle_mask) / cycle_mask.sum(axis=1))[:, None])
    quotients = np.full(len(f0_hz), np.nan, np.float32)
    quotients[voiced] = np.ptp(np.cumsum(slope, axis=1), axis=1) / (
        np.abs(slope).max(axis=1) * period + 1e-20
    )
    return quotients
