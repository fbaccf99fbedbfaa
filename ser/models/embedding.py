"""Computes embeddings: the encoders' pooled layers, and acoustic features that a mel spectrogram loses."""

import threading
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from ser.array_types import Embedding, Float32Array, Waveform
from ser.audio.speech_windows import SpeechWindow
from ser.encoders.interface import SpeechEncoder
from ser.features.prosody import (
    compute_amplitude_statistics,
    compute_long_term_spectrum,
    compute_prosody_features,
)
from ser.models.bundle import EncoderBundle
from ser.models.layout import Block, EmbeddingLayout, Statistic
from ser.runtime.parallel import CORE_COUNT, has_all_cores, parallel_map
from ser.runtime.priority import get_job_priority

ACOUSTIC_FEATURE_SIZES = {"prosody": 39, "spectrum": 180, "amplitude": 10}
# The layout's groups for work that classifies nothing but emotion.
EMOTION_GROUPS = ("speech", "emotion")
DIARIZATION_GROUPS = ("diarization_speaker", "diarization_emotion")
_BLOCK_S = 0.24
# An encoder does not scale perfectly to several cores, so with this few each encoder gets one of its own.
_MAX_CORES_FOR_CONCURRENCY = 2
# Hidden states by encoder id, and the embedding's values by block.
type EncodedBlocks = tuple[dict[str, list[Float32Array]], dict[Block, Float32Array]]
# More concurrent passes than cores would only take more memory. A short job must not wait for a slot that a
# low-priority thread holds, so those have separate ones.
_pass_slots = threading.BoundedSemaphore(CORE_COUNT)
_low_priority_pass_slots = threading.BoundedSemaphore(CORE_COUNT)


@dataclass(frozen=True, eq=False)
class EncoderOutput:
    """One window's embedding, and the hidden states of each encoder that ran, by encoder id."""

    embedding: Embedding
    hidden_states: dict[str, list[Float32Array]]


def run_encoders(
    waveform: Waveform, bundle: EncoderBundle, groups: Collection[str] | None = None
) -> EncoderOutput:
    """Encode one window of speech.

    With `groups`, only the encoders and acoustic features behind those groups are computed. Other columns are zero.
    """
    layout = bundle.layout
    groups = layout.groups if groups is None else groups
    encoders = bundle.get_encoders(groups)
    # A download must hold none of `_pass_slots`, which work that needs only another encoder would wait for.
    for encoder in encoders:
        encoder.wait_for_download()
    is_concurrent = has_all_cores() and CORE_COUNT <= _MAX_CORES_FOR_CONCURRENCY
    # The last encoder is the slowest, so it starts first.
    tasks: list[Callable[[], EncodedBlocks]] = [
        partial(_run_encoder, encoder, waveform, layout) for encoder in reversed(encoders)
    ]
    if layout.needs_acoustic_features(groups):
        tasks.append(lambda: ({}, _compute_acoustic_features(waveform)))
    with _low_priority_pass_slots if get_job_priority().is_low else _pass_slots:
        results = list((parallel_map if is_concurrent else map)(call, tasks))
    hidden_states = dict(ChainMap(*(states for states, _ in results)))
    blocks = ChainMap(*(blocks for _, blocks in results))
    embedding = np.zeros(layout.size, np.float32)
    for block, values in blocks.items():
        columns = layout.column_ranges[block]
        embedding[columns.start : columns.stop] = values
    return EncoderOutput(embedding, hidden_states)


def _run_encoder(encoder: SpeechEncoder, waveform: Waveform, layout: EmbeddingLayout) -> EncodedBlocks:
    hidden_states = encoder.encode(waveform)
    blocks: dict[Block, Float32Array] = {}
    for selector in layout.pooled_layers:
        for layer in selector.layers if selector.encoder_id == encoder.id else ():
            pooled = pool_over_time(hidden_states[layer])
            blocks |= {(encoder.id, layer, name): pooled[name] for name in selector.statistics}
    return {encoder.id: hidden_states}, blocks


def compute_embedding(
    waveform: Waveform, bundle: EncoderBundle, groups: Collection[str] | None = None
) -> Embedding:
    """Return the embedding of one window of speech, shape (layout.size,). `groups` is as in `run_encoders`."""
    return run_encoders(waveform, bundle, groups).embedding


def embed_windows(
    windows: Sequence[SpeechWindow],
    bundle: EncoderBundle,
    get_waveform: Callable[[SpeechWindow], Waveform] = SpeechWindow.extract_speech,
    groups: Collection[str] | None = None,
) -> Iterator[Embedding]:
    """Yield each window's embedding, in order.

    Windows are never batched: dynamic quantization would make each one's result depend on the others.
    """
    return parallel_map(lambda window: compute_embedding(get_waveform(window), bundle, groups), windows)


def compute_duration_weights(windows: Sequence[SpeechWindow]) -> Float32Array:
    """Return each window's speech duration divided by the total, shape (window_count,)."""
    durations_s = np.array([window.speech_s for window in windows], np.float32)
    return np.asarray(durations_s / durations_s.sum())


def pool_over_time(hidden_state: Float32Array) -> dict[Statistic, Float32Array]:
    """Return the means and the standard deviations of frames that are each scaled to unit RMS."""
    # A scaled copy of the frames would take longer to allocate than these products take.
    scales = _compute_rms_scales(hidden_state)
    mean = scales @ hidden_state / len(scales)
    variance = np.einsum("t,ti,ti->i", scales**2, hidden_state, hidden_state) / len(scales) - mean**2
    return {"mean": mean, "standard deviation": np.sqrt(np.maximum(variance, 0))}


def pool_over_blocks(output: EncoderOutput, bundle: EncoderBundle) -> Float32Array:
    """Return the diarization layers' means over equal blocks of about 0.24 s, shape (block_count, column_count)."""
    layers = bundle.layout.get_layers(*DIARIZATION_GROUPS)
    first_encoder = next(encoder for encoder in bundle.encoders if encoder.id == layers[0][0])
    duration_s = len(output.hidden_states[first_encoder.id][0]) * first_encoder.frame_shift_s
    block_count = max(round(duration_s / _BLOCK_S), 1)
    means = []
    for encoder_id, layer in layers:
        frames = output.hidden_states[encoder_id][layer]
        in_block = np.arange(block_count)[:, None] == np.arange(len(frames)) * block_count // len(frames)
        weights = (in_block / in_block.sum(axis=1, keepdims=True)).astype(np.float32)
        means.append(weights * _compute_rms_scales(frames) @ frames)
    return np.hstack(means)


def _compute_rms_scales(frames: Float32Array) -> Float32Array:
    """Return the factor that scales each of `frames` to unit RMS."""
    return np.asarray((np.vecdot(frames, frames) / frames.shape[1] + 1e-12) ** -0.5)


def _compute_acoustic_features(waveform: Waveform) -> dict[Block, Float32Array]:
    return {
        "prosody": compute_prosody_features(waveform),
        "spectrum": compute_long_term_spectrum(waveform),
        "amplitude": compute_amplitude_statistics(waveform),
    }
