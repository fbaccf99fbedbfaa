"""Encodes audio as one greyscale image, from which a browser draws its waveform and its spectrogram."""

import io

import numpy as np
from PIL import Image
from scipy import fft

from ser.array_types import Waveform
from ser.audio.window_functions import get_hann_window

_FRAME_LENGTH = 512
_BAND_COUNT = 128
_RANGE_DB = 75
_BATCH_COLUMNS = 1000


def encode_spectrogram_png(waveform: Waveform, column_count: int) -> bytes:
    """Return a PNG whose first row is each column's peak, and whose other rows are bands from 8 kHz down to 0.

    Pixels are in decibels: black is 75 dB below full scale, and white is full scale.
    """
    edges = np.linspace(0, len(waveform), column_count + 1).astype(int)
    batches = []
    for first_column in range(0, column_count, _BATCH_COLUMNS):
        batch_edges = edges[first_column : first_column + _BATCH_COLUMNS + 1]
        amplitudes = np.abs(waveform[batch_edges[0] : batch_edges[-1] + 1])
        peaks = np.maximum.reduceat(amplitudes, batch_edges[:-1] - batch_edges[0])
        centres = (batch_edges[:-1] + batch_edges[1:]) // 2
        indices = centres[:, None] + np.arange(_FRAME_LENGTH) - _FRAME_LENGTH // 2
        frames = waveform[indices.clip(0, len(waveform) - 1)].astype(np.float32)
        # Without pre-emphasis, the upper formants would not be visible.
        emphasised = np.diff(frames, prepend=frames[:, :1])
        spectrum = np.abs(fft.rfft(emphasised * get_hann_window(_FRAME_LENGTH)))[:, 1:] / (_FRAME_LENGTH / 64)
        bands = spectrum.reshape(len(frames), _BAND_COUNT, -1).max(axis=2)
        batches.append(np.column_stack([peaks, bands[:, ::-1]]))
    levels_db = 20 * np.log10(np.concatenate(batches, dtype=np.float32).T + 1e-9)
    pixels = (255 * (1 + levels_db / _RANGE_DB)).clip(0, 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
