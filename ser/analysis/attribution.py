"""Attributes verdicts to time by occlusion: each segment is removed in turn, and the remainder is scored again."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ser.analysis.encoding import EncodedVoice, embed_unshifted_windows
from ser.array_types import Float32Array
from ser.audio.speech_windows import SpeechWindow
from ser.models.bundle import ModelBundle
from ser.runtime.progress import ProgressCallback

_SEGMENT_S = 0.3
_MAX_SEGMENTS = 12
_MIN_SEGMENTS = 4


@dataclass(frozen=True, eq=False)
class Attribution:
    """The drop in each score, in log-odds, when a segment is removed. A segment that lowers a score is negative."""

    segments: list[SpeechWindow]
    emotions: dict[str, Float32Array]
    synthetic: Float32Array
    shifted: Float32Array


def compute_attribution(
    encoded: EncodedVoice, bundle: ModelBundle, progress: ProgressCallback
) -> Attribution:
    """Return each segment's contribution. With several windows, those are the segments, and nothing is re-encoded."""
    if len(encoded.windows) > 1:
        segments = encoded.windows
        embeddings = encoded.embeddings
        restored_embeddings = encoded.restored_embeddings
        remaining_weights = encoded.duration_weights * (1 - np.eye(len(segments), dtype=np.float32))
        occlusion_weights = remaining_weights / remaining_weights.sum(axis=1, keepdims=True)
    else:
        segments, occluded_voices = _split_for_occlusion(encoded.voice)
        embeddings = restored_embeddings = embed_unshifted_windows(occluded_voices, bundle, progress)
        if encoded.disguise.verdict == "shifted":
            restored_embeddings = embed_unshifted_windows(
                occluded_voices, bundle, progress, encoded.disguise.semitones
            )
        occlusion_weights = np.eye(len(segments), dtype=np.float32)

    full_scores = encoded.detector_scores.mean(encoded.duration_weights)
    occluded_scores = bundle.heads.detector(embeddings).mean(occlusion_weights)
    head = bundle.heads.emotion
    full_log_odds = _to_log_odds(
        encoded.duration_weights @ head.predict_probabilities(encoded.restored_embeddings)
    )
    occluded_log_odds = _to_log_odds(occlusion_weights @ head.predict_probabilities(restored_embeddings))
    emotions = dict(zip(head.classes, (full_log_odds - occluded_log_odds).T, strict=True))
    return Attribution(
        segments,
        emotions,
        full_scores.synthetic - occluded_scores.synthetic,
        full_scores.shifted - occluded_scores.shifted,
    )


def _split_for_occlusion(voice: SpeechWindow) -> tuple[list[SpeechWindow], list[SpeechWindow]]:
    """Return segments of equal speech duration, and for each segment the speech without it."""
    segment_count = np.clip(int(voice.speech_s / _SEGMENT_S), _MIN_SEGMENTS, _MAX_SEGMENTS)
    bounds_s = list(pairwise(np.linspace(0, voice.speech_s, segment_count + 1).tolist()))
    occluded_voices = [
        SpeechWindow.merge([voice.slice_speech(0, start_s), voice.slice_speech(end_s, voice.speech_s)])
        for start_s, end_s in bounds_s
    ]
    return [voice.slice_speech(*segment_bounds_s) for segment_bounds_s in bounds_s], occluded_voices


def _to_log_odds(probabilities: Float32Array) -> Float32Array:
    clipped_probabilities = probabilities.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped_probabilities / (1 - clipped_probabilities)))
