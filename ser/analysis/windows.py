"""Encodes windows, and splits them again where the speaker changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Embedding, Float32Array
from ser.audio.spans import Span
from ser.audio.speech_windows import MAX_UNSPLIT_SPEECH_S, MIN_SPEECH_S, SpeechWindow
from ser.models.bundle import ModelBundle
from ser.models.diarization_head import ClusterLabels
from ser.models.embedding import pool_over_blocks, run_encoders
from ser.runtime.parallel import parallel_map
from ser.runtime.progress import Progress, ProgressCallback

NO_BLOCK_EMBEDDINGS = np.zeros((0, 0), np.float32)
# A shorter run of one label is merged with its neighbour.
_MIN_RUN_BLOCKS = 2


@dataclass(frozen=True, eq=False)
class EncodedWindow:
    """`block_embeddings` has one row for each block, or none if the clip is too short for two speakers."""

    voice: SpeechWindow
    embedding: Embedding
    block_embeddings: Float32Array

    def compute_block_edges(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return the block edges in seconds of speech, snapped to pauses, and whether each block follows a pause."""
        edges = np.linspace(0, self.voice.speech_s, len(self.block_embeddings) + 1)
        after_pause = [0]
        for pause_s in np.cumsum([span.duration_s for span in self.voice.spans[:-1]]):
            nearest_edge = round(pause_s / edges[-1] * len(self.block_embeddings))
            if 0 < nearest_edge < len(self.block_embeddings):
                edges[nearest_edge] = pause_s
                after_pause.append(nearest_edge)
        return edges, np.isin(np.arange(len(self.block_embeddings)), after_pause)

    def compute_block_times(self) -> NDArray[np.float64]:
        """Return the time of each block's centre in the recording."""
        edges_s, _ = self.compute_block_edges()
        centres_s = (edges_s[:-1] + edges_s[1:]) / 2
        speech_ends_s = np.cumsum([span.duration_s for span in self.voice.spans])
        offsets_s = np.array([span.end_s for span in self.voice.spans]) - speech_ends_s
        return np.asarray(centres_s + offsets_s[np.searchsorted(speech_ends_s, centres_s)])


def _encode_window(bundle: ModelBundle, with_block_embeddings: bool, window: SpeechWindow) -> EncodedWindow:
    output = run_encoders(window.extract_speech(), bundle)
    block_embeddings = (
        bundle.heads.diarization.projection(pool_over_blocks(output, bundle))
        if with_block_embeddings
        else NO_BLOCK_EMBEDDINGS
    )
    return EncodedWindow(window, output.embedding, block_embeddings)


def encode_windows(
    windows: Sequence[SpeechWindow],
    bundle: ModelBundle,
    progress: ProgressCallback,
    *,
    with_block_embeddings: bool = True,
) -> list[EncodedWindow]:
    encoded = []
    for window in parallel_map(partial(_encode_window, bundle, with_block_embeddings), windows):
        encoded.append(window)
        progress(Progress(len(encoded), len(windows)))
    return encoded


def stack_embeddings(windows: Sequence[EncodedWindow]) -> Embedding:
    return np.array([window.embedding for window in windows])


def filter_speech_windows(windows: Sequence[EncodedWindow], bundle: ModelBundle) -> list[EncodedWindow]:
    """Return `windows` without those of music, laughter or other sounds."""
    return list(compress(windows, bundle.detect_speech(stack_embeddings(windows))))


def concatenate_blocks(windows: Sequence[EncodedWindow]) -> tuple[Float32Array, NDArray[np.bool_]]:
    """Return all windows' block embeddings, and whether each block follows a pause."""
    block_embeddings = np.concatenate([window.block_embeddings for window in windows])
    follows_pause = np.concatenate([window.compute_block_edges()[1] for window in windows])
    return block_embeddings, follows_pause


def regroup_windows(
    windows: Sequence[EncodedWindow], labels: ClusterLabels, bundle: ModelBundle, progress: ProgressCallback
) -> dict[int, list[EncodedWindow]]:
    """Return each label's windows in order. `labels` has one label for each block.

    A window with two labels is split and re-encoded. A label with a few seconds of speech is encoded as one clip.
    """
    groups: dict[int, list[SpeechWindow]] = {}
    ends = np.cumsum([len(window.block_embeddings) for window in windows])
    for window, window_labels in zip(windows, np.split(labels, ends[:-1]), strict=True):
        label_runs = _find_label_runs(window, window_labels)
        for label, span in label_runs:
            groups.setdefault(label, []).append(
                window.voice.slice_speech(span.start_s, span.end_s) if len(label_runs) > 1 else window.voice
            )
    for label, pieces in groups.items():
        joined_voice = SpeechWindow.merge(pieces)
        if joined_voice.speech_s <= MAX_UNSPLIT_SPEECH_S:
            groups[label] = joined_voice.split_into_windows()
    encoded_by_spans = {window.voice.spans: window for window in windows}
    new_windows = [
        piece for pieces in groups.values() for piece in pieces if piece.spans not in encoded_by_spans
    ]
    encoded_by_spans |= {
        window.voice.spans: window for window in encode_windows(new_windows, bundle, progress)
    }
    return {label: [encoded_by_spans[piece.spans] for piece in pieces] for label, pieces in groups.items()}


def _find_label_runs(window: EncodedWindow, labels: ClusterLabels) -> list[tuple[int, Span]]:
    """Return each run of one label, with its span in the window's speech."""
    edges, _ = window.compute_block_edges()
    bounds = [0, *np.flatnonzero(np.diff(labels)) + 1, len(labels)]
    long_runs = [
        (int(labels[start]), float(edges[start]))
        for start, end in pairwise(bounds)
        if end - start >= _MIN_RUN_BLOCKS and edges[end] - edges[start] >= MIN_SPEECH_S
    ]
    runs = [next(group) for _, group in groupby(long_runs, lambda run: run[0])] or [(int(labels[0]), 0.0)]
    cuts_s = [0.0, *(start_s for _, start_s in runs[1:]), window.voice.speech_s]
    return [(label, Span(*pair)) for (label, _), pair in zip(runs, pairwise(cuts_s), strict=True)]
