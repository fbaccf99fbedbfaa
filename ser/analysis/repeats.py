"""Diarizes a channel so that repeated audio, such as a robocall's second play, has the speakers of its first play."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ser.analysis.diarization import diarize
from ser.analysis.windows import EncodedWindow, concatenate_blocks
from ser.models.bundle import ModelBundle
from ser.models.diarization_head import ClusterLabels


def diarize_windows(
    windows: Sequence[EncodedWindow], bundle: ModelBundle, speaker_count: int | None
) -> ClusterLabels:
    """Return the speaker of each block of `windows`, as `diarize` does."""
    block_embeddings, follows_pause = concatenate_blocks(windows)

    def diarize_blocks(indices: NDArray[np.intp]) -> ClusterLabels:
        return diarize(
            bundle.heads.diarization,
            bundle.thresholds,
            block_embeddings[indices],
            follows_pause[indices],
            speaker_count,
        )

    labels = diarize_blocks(np.arange(len(follows_pause)))
    # Copies make any part of a voice a compact cluster, so they can add a speaker but do not remove one.
    if speaker_count or not labels.any():
        return labels
    originals, inverse = np.unique(find_original_blocks(windows), return_inverse=True)
    if len(originals) == len(labels):
        return labels
    block_s = sum(window.voice.speech_s for window in windows) / len(labels)
    if len(originals) * block_s < bundle.thresholds.diarization_min_speech_s:
        return np.zeros_like(labels)
    return diarize_blocks(originals)[inverse]


def find_original_blocks(windows: Sequence[EncodedWindow]) -> NDArray[np.intp]:
    """Return, for each block, the index of the earliest block with the same audio."""
    # These import SciPy, which a short clip's analysis does not need.
    from ser.features.fingerprint import compute_fingerprint
    from ser.features.fingerprint_search import iter_repeats

    times_s = np.concatenate([window.compute_block_times() for window in windows])
    indices = np.arange(len(times_s))
    originals = indices.copy()
    for repeat in iter_repeats(compute_fingerprint([windows[0].voice.waveform])):
        copies = indices[(repeat.query_span.start_s <= times_s) & (times_s < repeat.query_span.end_s)]
        lag_s = repeat.query_span.end_s - repeat.reference_span.end_s
        sources = np.interp(times_s[copies] - lag_s, times_s, indices).round().astype(np.intp)
        originals[copies] = np.minimum(originals[copies], sources)
    while (originals[originals] != originals).any():
        originals = originals[originals]
    return originals
