"""Finds spans of a voice that are synthetic or pitch-shifted while the rest is not.

A mean over windows would miss them, and a maximum would give false positives on every long recording. So a run of
windows must reach the upper threshold, and also exceed the voice's other windows by a margin that grows with their
number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ser.analysis.diarization import resegment_blocks
from ser.analysis.windows import EncodedWindow, concatenate_blocks, regroup_windows
from ser.array_types import Float32Array
from ser.audio.speech import find_runs
from ser.audio.speech_windows import SpeechWindow
from ser.models.bundle import ModelBundle
from ser.models.detector import DetectorScores
from ser.models.diarization_head import SPEAKER_COLUMNS
from ser.models.thresholds import DecisionThresholds
from ser.runtime.progress import ProgressCallback

# A run's z-score stops growing with its duration here.
_MAX_EFFECTIVE_DURATION_S = 6.0
# The prior standard deviation of one voice's window log-odds, and the prior's weight in windows.
_PRIOR_STANDARD_DEVIATION = 1.5
_PRIOR_WINDOW_COUNT = 6
# The z-score thresholds rise by this much with each e-fold of speech.
_Z_SCORE_PER_LOG_MINUTE = 0.6
# A partly fake window scores lower, so the threshold for splitting a window is lower by this much.
_PARTIAL_WINDOW_MARGIN = 1.0
_MAX_ISOLATED_RUNS = 4


@dataclass(frozen=True)
class WindowRun:
    """Consecutive windows of a voice, with their mean log-odds. Unless `is_significant`, it gives only "unsure"."""

    windows: slice
    log_odds: float
    is_significant: bool


def _find_elevated_windows(
    log_odds: Float32Array, thresholds: DecisionThresholds, margin: float = 0
) -> NDArray[np.bool_]:
    typical_log_odds = float(np.quantile(log_odds, 0.3))
    threshold = max(thresholds.span_min_window_log_odds, typical_log_odds + thresholds.span_min_window_rise)
    return np.asarray(log_odds >= threshold - margin)


def find_suspect_runs(
    windows: Sequence[SpeechWindow], log_odds: Float32Array, thresholds: DecisionThresholds
) -> list[WindowRun]:
    """Return the runs that stand out, from each window's `log_odds` of one attack type."""
    durations_s = np.array([window.speech_s for window in windows])
    is_elevated = _find_elevated_windows(log_odds, thresholds)
    if not is_elevated.any():
        return []
    background_mean = np.average(log_odds[~is_elevated], weights=durations_s[~is_elevated])
    sum_of_squares = (
        np.sum((log_odds[~is_elevated] - background_mean) ** 2)
        + _PRIOR_WINDOW_COUNT * _PRIOR_STANDARD_DEVIATION**2
    )
    standard_deviation = np.sqrt(sum_of_squares / (np.sum(~is_elevated) + _PRIOR_WINDOW_COUNT))
    duration_penalty = _Z_SCORE_PER_LOG_MINUTE * np.log(max(durations_s.sum() / 60, 1))
    suspect_runs = []
    for start, end in find_runs(is_elevated):
        indices = slice(start, end)
        speech_s = durations_s[indices].sum()
        mean = float(np.average(log_odds[indices], weights=durations_s[indices]))
        sample_size = min(speech_s, _MAX_EFFECTIVE_DURATION_S) / 4
        z_score = (mean - background_mean) / standard_deviation * np.sqrt(sample_size) - duration_penalty
        if (
            speech_s >= thresholds.span_min_speech_s
            and mean >= thresholds.detector_upper_log_odds
            and z_score >= thresholds.span_unsure_z_score
        ):
            suspect_runs.append(WindowRun(indices, mean, bool(z_score >= thresholds.span_report_z_score)))
    return suspect_runs


def isolate_suspect_windows(
    windows: list[EncodedWindow],
    detector_scores: DetectorScores,
    bundle: ModelBundle,
    progress: ProgressCallback,
) -> list[EncodedWindow]:
    """Return `windows`, split again at the boundaries of the most suspect runs so that none is partly fake."""
    attack_scores = (detector_scores.synthetic, detector_scores.shifted)
    log_odds = np.maximum(*(scores - np.median(scores) for scores in attack_scores))
    is_elevated = np.logical_or(
        *(
            _find_elevated_windows(scores, bundle.thresholds, _PARTIAL_WINDOW_MARGIN)
            for scores in attack_scores
        )
    )
    if is_elevated.all() or not is_elevated.any() or not len(windows[0].block_embeddings):
        return windows
    block_embeddings, follows_pause = concatenate_blocks(windows)
    window_indices = np.repeat(np.arange(len(windows)), [len(window.block_embeddings) for window in windows])
    background_mean = block_embeddings[~is_elevated[window_indices], SPEAKER_COLUMNS].mean(axis=0)
    speaker_features = block_embeddings[:, SPEAKER_COLUMNS] - background_mean
    labels = np.zeros(len(window_indices), np.intp)
    ranked_runs = sorted(find_runs(is_elevated), key=lambda run: -log_odds[slice(*run)].max())
    for label, (start, end) in enumerate(ranked_runs[:_MAX_ISOLATED_RUNS], 1):
        nearby_blocks = np.flatnonzero((start - 2 <= window_indices) & (window_indices < end + 2))
        nearby_windows = window_indices[nearby_blocks]
        run_labels = ((start <= nearby_windows) & (nearby_windows < end)).astype(np.intp)
        for _ in range(3):
            new_labels = resegment_blocks(
                speaker_features[nearby_blocks],
                follows_pause[nearby_blocks],
                bundle.heads.diarization.between_variance,
                run_labels,
            )
            if new_labels.min() < new_labels.max():
                run_labels = new_labels
        labels[nearby_blocks[(run_labels == 1) & (labels[nearby_blocks] == 0)]] = label
    groups = regroup_windows(windows, labels, bundle, progress).values()
    return sorted((window for group in groups for window in group), key=lambda window: window.voice.start_s)
