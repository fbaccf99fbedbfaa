"""Computes what a report shows beside each verdict: its score, its thresholds, and its error rates on such audio."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ser.analysis.comparison import Comparison
from ser.analysis.results import Analysis
from ser.array_types import Float32Array
from ser.models.bundle import ModelBundle
from ser.models.detector import ATTACK_TYPES
from ser.models.scorers import sigmoid

# The horizontal ranges of the plots.
_LOG_ODDS_RANGE = (-12, 12)
_SIMILARITY_RANGE = (-0.6, 1.1)
_BIN_COUNT = 24


class ScoreRow(NamedTuple):
    question: str
    score: float
    thresholds: str
    false_positive_rate: str
    false_negative_rate: str


class ScoreHistogram(NamedTuple):
    """`heights` are each group's bar heights. `unsure` and `marks` are fractions of the plot's width."""

    title: str
    heights: dict[str, list[float]]
    unsure: tuple[float, float]
    marks: list[float]


def build_score_rows(analysis: Analysis, bundle: ModelBundle) -> list[ScoreRow]:
    """Return a row for each attack type and for the emotion. With several conditions, each rate is the highest."""
    error_rates = bundle.heads.detector.error_rates
    matching_rates = [
        rates for rates in error_rates if rates.condition in analysis.conditions
    ] or error_rates[:1]
    false_positive_rates = np.max([rates.false_positive_rates for rates in matching_rates], axis=0)
    false_negative_rates = np.max([rates.false_negative_rates for rates in matching_rates], axis=0)
    lower = sigmoid(bundle.thresholds.detector_lower_log_odds)
    upper = sigmoid(bundle.thresholds.detector_upper_log_odds)
    thresholds = f"ruled out below {lower:.2f}, reported from {upper:.2f}"
    attacks = {
        "synthetic": ("Synthetic", analysis.spoof.score, "synthetic clips"),
        "replay": ("Replayed", analysis.spoof.replay_score, "simulated replays"),
        "shifted": ("Shifted", analysis.disguise.score, "shifts of 4 semitones or more"),
    }
    attack_rows = [
        ScoreRow(
            question,
            score,
            thresholds,
            f"{_format_percent(false_positive_rates[index])} of real voices",
            f"{_format_percent(false_negative_rates[index])} of {test_set}",
        )
        for index, (question, score, test_set) in enumerate(map(attacks.__getitem__, ATTACK_TYPES))
    ]
    emotion = analysis.emotion
    head = bundle.heads.emotion
    clear_threshold, leans_threshold = (
        grade.thresholds[head.classes.index(emotion.label)] for grade in head.grades[:2]
    )
    emotion_error_rate = (
        "not measured" if emotion.reliability is None else f"{1 - emotion.reliability:.0%} of this grade"
    )
    grades = f"leans from {leans_threshold:.2f}, " + (
        f"clear from {clear_threshold:.2f}" if clear_threshold < 1 else "never clear"
    )
    return [
        *([] if analysis.is_whispered else attack_rows),
        ScoreRow(
            emotion.label.capitalize(),
            emotion.probabilities[emotion.label],
            grades,
            emotion_error_rate,
            "no emotion is ruled out",
        ),
    ]


def _format_percent(proportion: float) -> str:
    return "under 0.1%" if proportion < 0.001 else f"{proportion:.1%}"


def build_distributions(analyses: list[Analysis], bundle: ModelBundle) -> list[ScoreHistogram]:
    head = bundle.heads.detector
    unsure_range = (bundle.thresholds.detector_lower_log_odds, bundle.thresholds.detector_upper_log_odds)

    def build_distribution(
        title: str, percentiles: dict[str, Float32Array], scores: list[float]
    ) -> ScoreHistogram:
        probabilities = np.clip(scores, 5e-5, 1 - 5e-5)
        log_odds = np.log(probabilities / (1 - probabilities))
        return _build_histogram(title, percentiles, unsure_range, log_odds, _LOG_ODDS_RANGE)

    origins = {"known natural": head.natural_percentiles, "known synthetic": head.synthetic_percentiles}
    shifts = {"known unshifted": head.unshifted_percentiles, "known shifted": head.shifted_percentiles}
    return [
        build_distribution("Evidence of synthesis", origins, [voice.spoof.score for voice in analyses]),
        build_distribution("Evidence of a pitch shift", shifts, [voice.disguise.score for voice in analyses]),
    ]


def build_similarity_distribution(comparison: Comparison, bundle: ModelBundle) -> ScoreHistogram:
    head = bundle.heads.speaker
    percentiles = {
        "two speakers": head.different_speaker_similarities,
        "one speaker": head.same_speaker_similarities,
    }
    return _build_histogram(
        "Similarity", percentiles, comparison.unsure_range, [comparison.similarity], _SIMILARITY_RANGE
    )


def _build_histogram(
    title: str,
    percentiles: dict[str, Float32Array],
    unsure_range: tuple[float, float],
    marks: ArrayLike,
    plot_range: tuple[float, float],
) -> ScoreHistogram:
    def to_plot_position(values: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(values), plot_range, (0, 1)))

    counts = {
        name: np.histogram(to_plot_position(values), _BIN_COUNT, (0, 1))[0]
        for name, values in percentiles.items()
    }
    max_count = np.max(list(counts.values()))
    lower, upper = to_plot_position(unsure_range).tolist()
    return ScoreHistogram(
        title,
        {name: (bin_counts / max_count).tolist() for name, bin_counts in counts.items()},
        (lower, upper),
        to_plot_position(marks).tolist(),
    )
