"""Pitch tracking by normalised autocorrelation and a Viterbi path through its peaks (Boersma 1993)."""

from typing import NamedTuple

import numpy as np
import scipy

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.window_functions import get_hann_window
from ser.features.frames import HOP_LENGTH, compute_power_spectrum, frame, interpolate_peak

F0_MIN_HZ = 55.0
F0_MAX_HZ = 800.0
_FRAME_LENGTH = 720
_FFT_LENGTH = 1024
_CANDIDATE_COUNT = 5
_VOICING_THRESHOLD = 0.45
_SILENCE_THRESHOLD = 0.03
_OCTAVE_COST = 0.01
_JUMP_COST = 0.35
_SWITCH_COST = 0.14
_BLOCK_FRAMES = 2000
_MIN_OCTAVE_JUMP_FRAMES = 8


class PitchTrack(NamedTuple):
    """One value every 10 ms. `f0_hz` is NaN where unvoiced; `periodicity` runs from 0 to 1."""

    f0_hz: Float32Array
    periodicity: Float32Array

    @property
    def times_s(self) -> Float32Array:
        return np.arange(len(self.f0_hz), dtype=np.float32) * (HOP_LENGTH / SAMPLE_RATE)


def track_pitch(waveform: Waveform, *, reference_peak: float = 1e-12) -> PitchTrack:
    """Return the pitch track of `waveform`, which must last at least 10 ms.

    The silence threshold is relative to the waveform's peak, or to `reference_peak` if that is larger.
    """
    frames = frame(waveform, _FRAME_LENGTH, HOP_LENGTH)
    blocks = np.array_split(frames, 1 + len(frames) // _BLOCK_FRAMES)
    f0_hz, height, peak = (
        np.concatenate(parts) for parts in zip(*map(_find_candidates, blocks), strict=True)
    )
    silence_strength = 2 - peak / max(peak.max(), reference_peak) / (
        _SILENCE_THRESHOLD / (1 + _VOICING_THRESHOLD)
    )
    strength = np.column_stack(
        [
            _VOICING_THRESHOLD + np.maximum(silence_strength, 0),
            height - _OCTAVE_COST * np.log2(F0_MAX_HZ / f0_hz),
        ]
    )
    path = _find_best_path(strength, np.log2(f0_hz))
    path_f0_hz = np.where(path > 0, f0_hz[np.arange(len(path)), path - 1], np.nan)
    return PitchTrack(path_f0_hz.astype(np.float32), height.max(axis=1).clip(0, 1))


def remove_pitch_outliers(track: PitchTrack) -> PitchTrack:
    """Mark as unvoiced the short segments over an octave from the clip's median: hisses, creaks and whistles."""
    octaves = np.log2(track.f0_hz)
    if np.isnan(octaves).all():
        return track
    segment_ids = np.cumsum(~(np.abs(np.diff(octaves, prepend=octaves[0])) < 0.5))
    segment_lengths = np.bincount(segment_ids)[segment_ids]
    distance_octaves = np.abs(
        np.bincount(segment_ids, octaves)[segment_ids] / segment_lengths - np.nanmedian(octaves)
    )
    # The further a segment is from the median, the longer it must last to be accepted.
    is_outlier = (distance_octaves > 1) & (segment_lengths < _MIN_OCTAVE_JUMP_FRAMES * distance_octaves**2)
    return track._replace(f0_hz=np.where(is_outlier, np.float32(np.nan), track.f0_hz))


def _compute_autocorrelation(frames: Float32Array) -> Float32Array:
    lags = scipy.fft.irfft(compute_power_spectrum(frames, _FFT_LENGTH))[
        ..., : int(SAMPLE_RATE / F0_MIN_HZ) + 2
    ]
    return np.asarray(lags / (lags[..., :1] + 1e-20), np.float32)


def _find_candidates(frames: Float32Array) -> tuple[Float32Array, Float32Array, Float32Array]:
    """Return the frequency and height of each frame's strongest autocorrelation peaks, and its peak amplitude."""
    frames = (frames - frames.mean(axis=1, keepdims=True)) * get_hann_window(_FRAME_LENGTH)
    min_lag = int(SAMPLE_RATE / F0_MAX_HZ)
    correlation = (
        _compute_autocorrelation(frames) / _compute_autocorrelation(get_hann_window(_FRAME_LENGTH))
    )[:, min_lag - 1 :]
    left, centre, right = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    lags = min_lag + np.arange(centre.shape[1], dtype=np.float32)
    ranking = np.where((centre > left) & (centre >= right), centre - 3 * _OCTAVE_COST * np.log2(lags), -9)
    best_indices = np.argpartition(-ranking, _CANDIDATE_COUNT, axis=1)[:, :_CANDIDATE_COUNT]
    left, centre, right, ranking = (
        np.take_along_axis(values, best_indices, 1) for values in (left, centre, right, ranking)
    )
    offset, height = interpolate_peak(left, centre, right)
    height = np.where(ranking > -9, np.minimum(height, 1 / np.maximum(height, 1)), -1)
    return SAMPLE_RATE / (lags[best_indices] + offset), height, np.abs(frames).max(axis=1)


def _find_best_path(strength: Float32Array, octaves: Float32Array) -> np.ndarray:
    """Return the index of each frame's state on the Viterbi path. State 0 is unvoiced."""
    frame_count, state_count = strength.shape
    cost = np.full((frame_count - 1, state_count, state_count), _SWITCH_COST, np.float32)
    cost[:, 0, 0] = 0
    cost[:, 1:, 1:] = _JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])
    totals = strength.astype(np.float64)
    for previous_total, total, transition_cost in zip(
        totals, totals[1:], cost.astype(np.float64), strict=False
    ):
        total += np.maximum.reduce(previous_total - transition_cost, 1)
    backpointers = (totals[:-1, None, :] - cost).argmax(axis=2).tolist()
    path = [int(totals[-1].argmax())]
    for previous_states in reversed(backpointers):
        path.append(previous_states[path[-1]])
    return np.array(path[::-1])
