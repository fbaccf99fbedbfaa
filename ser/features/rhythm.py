"""Energy and timing: intensity, zero crossings, syllables and pauses."""

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.speech import find_runs
from ser.audio.window_functions import get_hann_window
from ser.features.frames import FRAME_LENGTH, HOP_LENGTH, frame, to_decibels

FRAME_S = HOP_LENGTH / SAMPLE_RATE
MIN_PAUSE_S = 0.25
_MIN_DIP_DB = 2


def compute_intensity_db(waveform: Waveform) -> Float32Array:
    """Return the mean power under a 48 ms Hann window, in dB relative to full scale."""
    window = get_hann_window(768)
    return to_decibels(frame(np.square(waveform), len(window), HOP_LENGTH) @ (window / window.sum()))


def compute_zero_crossing_rate(waveform: Waveform) -> Float32Array:
    is_crossing = np.diff(waveform >= 0, prepend=waveform[:1] >= 0).astype(np.float32)
    return np.asarray(frame(is_crossing, FRAME_LENGTH, HOP_LENGTH).mean(axis=1) * SAMPLE_RATE)


def find_active_frames(intensity: Float32Array, *, within_db: float = 25) -> NDArray[np.bool_]:
    """Return a mask of the frames whose `intensity` is within `within_db` of the loudest."""
    # The loudest 1 % of frames may be a click, and is ignored. Silent frames do not count towards that 1 %.
    ordered = np.sort(intensity)
    outlier_count = np.count_nonzero(ordered > ordered[-1] - 40) // 100
    peak_db = ordered[-1 - outlier_count]
    return np.asarray(intensity > max(peak_db - within_db, -100))


def compute_pause_durations_s(intensity: Float32Array) -> NDArray[np.float64]:
    """Return the durations of the interior silences that are too long to be part of a consonant."""
    frame_counts = [
        end - start
        for start, end in find_runs(~find_active_frames(intensity))
        if start > 0 and end < len(intensity)
    ]
    durations_s = np.array(frame_counts) * FRAME_S
    return durations_s[durations_s >= MIN_PAUSE_S]


def find_syllable_nuclei(intensity: Float32Array, voiced: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the indices of voiced intensity peaks with a dip on either side (de Jong and Wempe 2009)."""
    from scipy.signal import find_peaks

    padded = np.pad(intensity, 1, constant_values=-130)
    peaks = find_peaks(padded, prominence=_MIN_DIP_DB, distance=8, wlen=201)[0] - 1
    return np.asarray(peaks[(voiced & find_active_frames(intensity))[peaks]])
