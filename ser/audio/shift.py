"""Changes pitch and tempo independently, by resampling and synchronised overlap-add."""

import numpy as np
import soxr

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.window_functions import get_hann_window

_FRAME_LENGTH = 512
_HOP_LENGTH = _FRAME_LENGTH // 2
# Half a period of the lowest voices, so that some offset within this radius always aligns the waveforms.
_SEARCH_RADIUS = 128


def time_stretch(waveform: Waveform, length: int) -> Waveform:
    """Change the duration of `waveform` to `length` samples without changing its pitch."""
    speed = len(waveform) / max(length, 1)
    frame_count = length // _HOP_LENGTH + 2
    padded = np.pad(
        waveform,
        (_HOP_LENGTH + _SEARCH_RADIUS, int(2 * _HOP_LENGTH * speed) + 2 * (_FRAME_LENGTH + _SEARCH_RADIUS)),
    )
    window = get_hann_window(_FRAME_LENGTH)
    output = np.zeros((frame_count + 1) * _HOP_LENGTH, np.float32)
    start = _SEARCH_RADIUS - _HOP_LENGTH
    for index in range(frame_count):
        # Take the frame near the nominal position that best continues the previous one.
        nominal_start = round(index * _HOP_LENGTH * speed)
        search_region = padded[nominal_start : nominal_start + _FRAME_LENGTH + 2 * _SEARCH_RADIUS]
        continuation = padded[start + _HOP_LENGTH : start + _HOP_LENGTH + _FRAME_LENGTH]
        energy = np.cumsum(np.square(search_region, dtype=np.float64))
        norm = np.sqrt(energy[_FRAME_LENGTH - 1 :] - np.concatenate([[0], energy[:-_FRAME_LENGTH]]) + 1e-12)
        start = nominal_start + int(np.argmax(np.correlate(search_region, continuation) / norm))
        output[index * _HOP_LENGTH : index * _HOP_LENGTH + _FRAME_LENGTH] += (
            window * padded[start : start + _FRAME_LENGTH]
        )
    return output[_HOP_LENGTH : _HOP_LENGTH + length]


def shift_pitch(waveform: Waveform, semitones: float) -> Waveform:
    """Multiply every frequency, pitch and formants alike, by 2^(semitones/12). The length is unchanged."""
    if semitones == 0:
        return waveform
    return time_stretch(
        soxr.resample(waveform, SAMPLE_RATE * 2 ** (semitones / 12), SAMPLE_RATE), len(waveform)
    )
