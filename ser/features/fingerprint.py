"""Audio fingerprints, which identify the same audio after a codec, noise, a change of level or a cut.

A fingerprint has two parts. Hashes of the strongest harmonic's path can be looked up in an index. The fine
structure of the spectrogram then confirms a hit, which another take of the same words fails.
`ser.features.fingerprint_search` does both.

Saved cases store both parts, so a change to how they are computed needs a migration.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.features.frames import compute_power_spectrogram

# 64 ms resolve a low voice's harmonics.
_FRAME_LENGTH = 1024
_HOP_LENGTH = 256
FRAME_SHIFT_S = _HOP_LENGTH / SAMPLE_RATE
# 250 to 2,750 Hz, which every telephone codec keeps.
_BINS = slice(16, 176)
# Levels and the noise floor are estimated for each block of at most 30 s.
_MAX_BLOCK_FRAMES = 1875
_ENVELOPE_BINS = 13
_ENVELOPE_FRAMES = 7
_NOISE_QUANTILE = 0.15
_NOISE_OVERESTIMATE = 2
# The L2 norm of a loud frame of `detail`. Rounding to integers then adds 3 % to its power.
LOUD_FRAME_NORM = 20
# A reference keeps every second frame. A query keeps all, so one of its frames is within 8 ms of each.
REFERENCE_FRAME_STEP = 2

_PEAK_CELL_COUNT = 64
_BINS_PER_CELL = 2
# Full equalisation (1) makes hashes more distinct, and none (0) makes them survive more noise.
_EQUALISATION_EXPONENT = 0.3
_PEAKS_PER_HASH = 7
_PEAK_SPACING_FRAMES = 6
_HASH_WEIGHTS = _PEAK_CELL_COUNT ** np.arange(_PEAKS_PER_HASH, dtype=np.int64)
# A tone or a hum has fewer changes of peak, and would collide with every other one.
_MIN_PEAK_CHANGES = 3
_MIN_PEAK_MARGIN = 0.02
_SELECTION_FRAMES = 10
_HASHES_PER_SELECTION = 3


@dataclass(frozen=True, eq=False)
class Hashes:
    """Hashes of 42 bits, and the index of the frame at which each starts."""

    values: NDArray[np.int64]
    frames: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """One row for each frame of `FRAME_SHIFT_S`.

    Attributes:
        detail: The spectrum without its envelope and its steady part. A row's norm grows with the frame's level.
        peaks: The frequency cells of the strongest and the second strongest peak, shape (frame_count, 2).
        peak_margins: How far the strongest peak exceeds the second, from 0 to 1.
    """

    detail: NDArray[np.int8]
    peaks: NDArray[np.uint8]
    peak_margins: Float32Array

    @property
    def reference_detail(self) -> NDArray[np.int8]:
        """The rows of `detail` that an index needs to confirm a hit."""
        return self.detail[::REFERENCE_FRAME_STEP]

    def select_index_hashes(self) -> Hashes:
        """Return the hashes to index, about 18 a second: those whose peaks are likeliest to survive noise."""
        paths = _stack_paths(self.peaks[:, 0])
        quality = np.log(_stack_paths(self.peak_margins) + _MIN_PEAK_MARGIN).sum(axis=1)
        frames = np.flatnonzero(_is_distinctive(paths))
        frames = frames[np.lexsort((-quality[frames], frames // _SELECTION_FRAMES))]
        groups = frames // _SELECTION_FRAMES
        frames = frames[np.arange(len(frames)) - np.searchsorted(groups, groups) < _HASHES_PER_SELECTION]
        return Hashes(paths[frames] @ _HASH_WEIGHTS, frames)

    def build_query_hashes(self) -> Hashes:
        """Return the hashes to look up: every frame's, also with some peaks replaced by their runners-up.

        A longer query has more chances of a hit, so it gets fewer replacements.
        """
        duration_s = len(self.peaks) * FRAME_SHIFT_S
        max_replacements = (duration_s <= 10) + (duration_s <= 120)
        choices = np.array(
            [row for row in product((0, 1), repeat=_PEAKS_PER_HASH) if sum(row) <= max_replacements]
        )
        paths = _stack_paths(self.peaks)[:, np.arange(_PEAKS_PER_HASH), choices]
        frames, variants = np.nonzero(_is_distinctive(paths))
        return Hashes(paths[frames, variants] @ _HASH_WEIGHTS, frames)


def compute_fingerprint(channels: Sequence[Waveform]) -> Fingerprint:
    """Return the fingerprint of a recording's 16 kHz `channels`. Their powers are summed, so none cancels another."""
    frame_count = len(channels[0]) // _HOP_LENGTH
    if not frame_count:
        return compute_fingerprint([np.zeros(_HOP_LENGTH, np.float32)])
    block_count = math.ceil(frame_count / _MAX_BLOCK_FRAMES)
    blocks = []
    for start, end in pairwise(np.linspace(0, frame_count, block_count + 1, dtype=int) * _HOP_LENGTH):
        power = _compute_band_power(np.array([waveform[start:end] for waveform in channels], np.float32))
        blocks.append((_compute_detail(power), *_find_peaks(power)))
    return Fingerprint(*map(np.concatenate, zip(*blocks, strict=True)))


def pack_detail(detail: NDArray[np.int8]) -> bytes:
    """Return `detail` compressed for storage. A reference's takes about 1 kB a second."""
    return zlib.compress(detail.tobytes())


def unpack_detail(data: bytes) -> NDArray[np.int8]:
    return np.frombuffer(zlib.decompress(data), np.int8).reshape(-1, _BINS.stop - _BINS.start)


def _compute_band_power(channels: Float32Array) -> Float32Array:
    """Return the peak-normalized power spectrogram within `_BINS`, summed over `channels`."""
    normalized = channels / max(np.abs(channels).max(), 1e-20)
    spectrograms = [
        compute_power_spectrogram(row, _FRAME_LENGTH, _HOP_LENGTH)[:, _BINS] for row in normalized
    ]
    return np.asarray(np.sum(spectrograms, axis=0))


def _compute_detail(power: Float32Array) -> NDArray[np.int8]:
    # Adding the noise floor flattens the cells that hold only noise.
    noise = np.quantile(uniform_filter1d(power, 5, axis=0), _NOISE_QUANTILE, axis=0)
    magnitude = np.sqrt(np.abs(power + _NOISE_OVERESTIMATE * uniform_filter1d(noise, 25)))
    envelope = uniform_filter1d(magnitude, _ENVELOPE_BINS, axis=1)
    detail = magnitude - envelope
    # Two takes share their steady harmonics. They differ in how these change within 100 ms.
    detail -= uniform_filter1d(detail, _ENVELOPE_FRAMES, axis=0)
    envelope = uniform_filter1d(envelope, _ENVELOPE_FRAMES, axis=0)
    detail /= np.sqrt(envelope + 0.02 * envelope.max() + 1e-12)
    levels = power.sum(axis=1) ** 0.25
    weights = (levels / (np.quantile(levels, 0.9) + 1e-12)).clip(0, 1)
    gains = LOUD_FRAME_NORM * weights / (np.linalg.norm(detail, axis=1) + 1e-12)
    return np.asarray(np.rint(detail * gains[:, None]), np.int8)


def _find_peaks(power: Float32Array) -> tuple[NDArray[np.uint8], Float32Array]:
    """Return `Fingerprint.peaks` and `Fingerprint.peak_margins`."""
    mean_spectrum = uniform_filter1d(power.mean(axis=0), 17)
    equalised = (
        power / np.maximum(mean_spectrum, 1e-3 * mean_spectrum.max() + 1e-12) ** _EQUALISATION_EXPONENT
    )
    smoothed = uniform_filter1d(equalised[:, : _PEAK_CELL_COUNT * _BINS_PER_CELL], 3, axis=0)
    cells = smoothed.reshape(len(power), _PEAK_CELL_COUNT, _BINS_PER_CELL).max(axis=2).clip(0)
    peaks = np.argsort(-cells, axis=1)[:, :2]
    first, second = np.take_along_axis(cells, peaks, axis=1).T
    # The last term gives quiet frames a small margin.
    margins = (first - second) / (first + second + 0.1 * np.quantile(first, 0.9) + 1e-12)
    return peaks.astype(np.uint8), margins.astype(np.float32)


def _stack_paths[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    """Return the values of each hash's frames, shape (hash_count, _PEAKS_PER_HASH, ...)."""
    offsets = np.arange(_PEAKS_PER_HASH) * _PEAK_SPACING_FRAMES
    return values[np.arange(len(values) - offsets[-1])[:, None] + offsets]


def _is_distinctive(paths: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.asarray(np.count_nonzero(np.diff(paths), axis=-1) >= _MIN_PEAK_CHANGES)
