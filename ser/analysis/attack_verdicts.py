"""Turns detector scores into the verdicts on origin and disguise, for a whole voice and for spans within it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ser.analysis.conditions import WHISPER_CONDITION, WHISPER_REASON, format_lean, format_unsure_reason
from ser.analysis.results import Disguise, Spoof, SuspectSpan
from ser.analysis.suspect_spans import WindowRun, find_suspect_runs
from ser.analysis.verdicts import round_float
from ser.array_types import Float32Array
from ser.audio.spans import merge_spans
from ser.audio.speech_windows import MAX_PAUSE_S, SpeechWindow
from ser.models.detector import ATTACK_TYPES, DetectorScores
from ser.models.embedding import compute_duration_weights
from ser.models.scorers import sigmoid
from ser.models.thresholds import DecisionThresholds

TOO_SHORT_REASON = "There is less than a second of speech to go on. A whole sentence may settle it."
# The head was trained on shifts of up to this many semitones, and its estimates beyond that are unreliable.
MAX_SHIFT_SEMITONES = 11
_ORIGIN_LABELS = ("natural", "synthetic")
_DISGUISE_LABELS = ("towards no shift", "towards a shift")


def classify_attacks(
    windows: Sequence[SpeechWindow],
    detector_scores: DetectorScores,
    conditions: tuple[str, ...],
    thresholds: DecisionThresholds,
) -> tuple[Spoof, Disguise]:
    """Return the verdicts on origin and disguise. `detector_scores` has one row for each window."""
    weights = compute_duration_weights(windows)
    speech_s = sum(window.speech_s for window in windows)
    mean_scores = pool_scores(detector_scores, weights, thresholds, speech_s=speech_s)
    disguise = classify_disguise(mean_scores, conditions, thresholds, speech_s=speech_s)
    spoof = classify_spoof(mean_scores, disguise, conditions, thresholds, speech_s=speech_s)
    if WHISPER_CONDITION in conditions:
        return (
            replace(spoof, verdict="unsure", reason=WHISPER_REASON),
            Disguise("unsure", disguise.score, 0.0, WHISPER_REASON),
        )
    if speech_s < thresholds.min_verdict_speech_s:
        return spoof, disguise

    def estimate_semitones(*window_runs: WindowRun) -> float:
        indices = np.r_[tuple(run.windows for run in window_runs)]
        mean_shift = np.average(detector_scores.semitones[indices], weights=weights[indices])
        return round_float(mean_shift.clip(-MAX_SHIFT_SEMITONES, MAX_SHIFT_SEMITONES), 1)

    shifted_runs = [
        run
        for run in find_suspect_runs(windows, detector_scores.shifted, thresholds)
        if abs(estimate_semitones(run)) >= thresholds.min_shift_semitones
    ]
    confirmed_shifted = _select_confirmed_runs(
        shifted_runs,
        windows,
        detector_scores.shifted,
        thresholds,
        is_voice_flagged=disguise.verdict == "shifted",
    )
    if confirmed_shifted:
        spans = _to_suspect_spans(confirmed_shifted, windows)
        longest = max(confirmed_shifted, key=lambda run: weights[run.windows].sum())
        same_direction = [
            run for run in confirmed_shifted if estimate_semitones(run) * estimate_semitones(longest) > 0
        ]
        disguise = Disguise(
            "shifted", max(span.score for span in spans), estimate_semitones(*same_direction), "", spans, True
        )
    elif disguise.verdict == "shifted":
        disguise = replace(
            disguise, spans=_to_suspect_spans([_make_full_run(windows, mean_scores.shifted)], windows)
        )
    elif shifted_runs and disguise.verdict == "none":
        disguise = replace(
            disguise, verdict="unsure", reason=_format_unconfirmed_reason(shifted_runs, windows, "shifted")
        )

    # A pitch shift mimics synthesis, so shifted windows are excluded from the search for synthetic runs.
    log_odds = detector_scores.synthetic.copy()
    for run in confirmed_shifted:
        log_odds[run.windows] = np.minimum(log_odds.min(), thresholds.detector_lower_log_odds)
    if confirmed_shifted:
        spoof = Spoof("unsure", spoof.score, spoof.replay_score, _format_shift_artifacts_reason(mean_scores))
    elif disguise.verdict == "shifted":
        return spoof, disguise
    synthetic_runs = find_suspect_runs(windows, log_odds, thresholds)
    confirmed_synthetic = _select_confirmed_runs(
        synthetic_runs, windows, log_odds, thresholds, is_voice_flagged=spoof.verdict == "synthetic"
    )
    if confirmed_synthetic:
        spans = _to_suspect_spans(confirmed_synthetic, windows)
        spoof = Spoof("synthetic", max(span.score for span in spans), spoof.replay_score, "", spans, True)
    elif spoof.verdict == "synthetic":
        spoof = replace(
            spoof, spans=_to_suspect_spans([_make_full_run(windows, mean_scores.synthetic)], windows)
        )
    elif synthetic_runs and spoof.verdict == "natural":
        spoof = replace(
            spoof, verdict="unsure", reason=_format_unconfirmed_reason(synthetic_runs, windows, "synthetic")
        )
    return spoof, disguise


def mask_whispered_scores(detector_scores: DetectorScores, is_whispered: NDArray[np.bool_]) -> DetectorScores:
    """Give whispered windows the median log-odds of the others, or 0. The detector was not calibrated on whispers."""
    masked = {}
    for name in ATTACK_TYPES:
        log_odds = getattr(detector_scores, name)
        masked[name] = np.where(
            is_whispered, 0 if is_whispered.all() else np.median(log_odds[~is_whispered]), log_odds
        )
    return replace(detector_scores, **masked)


def pool_scores(
    detector_scores: DetectorScores, weights: Float32Array, thresholds: DecisionThresholds, *, speech_s: float
) -> DetectorScores:
    """Return a voice's mean scores over windows, with log-odds of synthesis that grow with `speech_s`."""
    mean_scores = detector_scores.mean(weights)
    gain = np.sqrt(speech_s / thresholds.single_clip_speech_s).clip(1, thresholds.max_duration_gain)
    return replace(mean_scores, synthetic=gain * mean_scores.synthetic)


def _select_confirmed_runs(
    window_runs: list[WindowRun],
    windows: Sequence[SpeechWindow],
    log_odds: Float32Array,
    thresholds: DecisionThresholds,
    *,
    is_voice_flagged: bool,
) -> list[WindowRun]:
    """Return the runs to report as spans.

    If the whole voice is flagged, its runs are reported only if the attack is ruled out for the remaining windows.
    """
    if not (is_voice_flagged and window_runs):
        return [run for run in window_runs if run.is_significant]
    rest_indices = np.delete(np.arange(len(windows)), np.r_[tuple(run.windows for run in window_runs)])
    rest_log_odds = np.average(
        log_odds[rest_indices], weights=compute_duration_weights(windows)[rest_indices]
    )
    return window_runs if rest_log_odds < thresholds.detector_lower_log_odds else []


def _make_full_run(windows: Sequence[SpeechWindow], log_odds: Float32Array) -> WindowRun:
    return WindowRun(slice(0, len(windows)), float(log_odds), is_significant=True)


def _to_suspect_spans(
    window_runs: Sequence[WindowRun], windows: Sequence[SpeechWindow]
) -> tuple[SuspectSpan, ...]:
    return tuple(
        SuspectSpan(
            round_float(span.start_s, 2), round_float(span.end_s, 2), round_float(sigmoid(run.log_odds), 4)
        )
        for run in window_runs
        for span in merge_spans((window.extent for window in windows[run.windows]), MAX_PAUSE_S)
    )


def _format_unconfirmed_reason(
    window_runs: Sequence[WindowRun], windows: Sequence[SpeechWindow], attack_type: str
) -> str:
    strongest = SpeechWindow.merge(windows[max(window_runs, key=lambda run: run.log_odds).windows])
    time_range = strongest.extent.timestamp_range
    return f"The stretch at {time_range} leans {attack_type}, though the rest shows no sign of it."


def _format_shift_artifacts_reason(mean_scores: DetectorScores) -> str:
    lean = format_lean(mean_scores.synthetic, _ORIGIN_LABELS)
    return f"{lean}, but it is unreliable on a voice whose pitch is shifted."


def classify_disguise(
    mean_scores: DetectorScores,
    conditions: tuple[str, ...],
    thresholds: DecisionThresholds,
    *,
    speech_s: float,
) -> Disguise:
    """Return the verdict on disguise from the `mean_scores` of a whole voice."""
    score = round_float(sigmoid(mean_scores.shifted), 4)
    lean = format_lean(mean_scores.shifted, _DISGUISE_LABELS)
    if speech_s < thresholds.min_verdict_speech_s:
        return Disguise("unsure", score, 0.0, f"{lean}. {TOO_SHORT_REASON}")
    if (
        mean_scores.shifted >= thresholds.detector_upper_log_odds
        and abs(mean_scores.semitones) >= thresholds.min_shift_semitones
    ):
        return Disguise(
            "shifted",
            score,
            round_float(np.clip(mean_scores.semitones, -MAX_SHIFT_SEMITONES, MAX_SHIFT_SEMITONES), 1),
        )
    if mean_scores.shifted < thresholds.detector_lower_log_odds:
        return Disguise("none", score, 0.0)
    return Disguise("unsure", score, 0.0, format_unsure_reason(lean, conditions, speech_s=speech_s))


def classify_spoof(
    mean_scores: DetectorScores,
    disguise: Disguise,
    conditions: tuple[str, ...],
    thresholds: DecisionThresholds,
    *,
    speech_s: float,
) -> Spoof:
    scores = round_float(sigmoid(mean_scores.synthetic), 4), round_float(sigmoid(mean_scores.replay), 4)
    lean = format_lean(mean_scores.synthetic, _ORIGIN_LABELS)
    if speech_s < thresholds.min_verdict_speech_s:
        return Spoof("unsure", *scores, f"{lean}. {TOO_SHORT_REASON}")
    if disguise.verdict == "shifted":
        return Spoof("unsure", *scores, _format_shift_artifacts_reason(mean_scores))
    if mean_scores.synthetic >= thresholds.detector_upper_log_odds:
        return Spoof("synthetic", *scores)
    if mean_scores.replay >= thresholds.detector_upper_log_odds:
        return Spoof("replayed", *scores)
    if mean_scores.synthetic >= thresholds.detector_lower_log_odds:
        return Spoof("unsure", *scores, format_unsure_reason(lean, conditions, speech_s=speech_s))
    if mean_scores.replay >= thresholds.detector_lower_log_odds:
        return Spoof("unsure", *scores, f"{lean}, but it may be a recording played through a loudspeaker.")
    return Spoof("natural", *scores)
