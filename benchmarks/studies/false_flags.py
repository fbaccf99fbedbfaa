"""How many honest listeners are flagged as careless at any point of a study, and how soon careless ones are."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.report import Figure
from harness.listener_models import (
    CONSTANT,
    HONEST,
    RANDOM,
    CrowdSettings,
    iter_flags,
    simulate_known_answer_flags,
    simulate_study,
)

_LISTENER_COUNT = 1000  # in each crowd
_KNOWN_ANSWER_STUDY_COUNT = 300
_ANSWER_COUNTS = (*range(4, 29, 4), 30, 32, 36, 40, 50, 60, 80, 120, 200)
_DETECTION_ANSWER_COUNTS = (30, 40, 60, 120)

_preference = partial(CrowdSettings, "preference", votes_per_item=10)
_choice = partial(CrowdSettings, "choice")
_scale = partial(CrowdSettings, "scale", option_count=5, bias_deviation=0.7, sensitivity_deviation=0.15)
CROWDS = {
    "A/B, a subtle preference": _preference(0.3),
    "A/B, a clear preference": _preference(1.4),
    "A/B, 3 listeners": _preference(1.4, listener_count=3, votes_per_item=3),
    "A/B, 100 listeners hear every pair": _preference(1.0, listener_count=100, votes_per_item=100),
    "A/B, a fifth have the opposite taste": _preference(1.4, minority_proportion=0.2),
    "A/B, a fifth lean the other way": _preference(1.4, minority_proportion=0.2, minority_sensitivity=-0.35),
    "A/B, tastes of every strength": _preference(1.4, sensitivity_deviation=0.6),
    "A/B, a fifth rank four systems their own way": _preference(
        1.0, 4, minority_proportion=0.2, minority_sensitivity=None
    ),
    "A/B, a subtle preference and position biases": _preference(0.3, bias_deviation=0.5),
    "two choices, clear": _choice(2.0),
    "two choices, subtle": _choice(0.7, bias_deviation=0.5),
    "two choices, a fifth hear the opposite": _choice(2.0, minority_proportion=0.2),
    "two choices, listeners of every strength": _choice(2.0, sensitivity_deviation=0.5, votes_per_item=10),
    "seven choices, clear": _choice(2.0, 7),
    "seven choices, subtle": _choice(1.2, 7, bias_deviation=0.5),
    "seven choices, listeners of every strength": _choice(2.0, 7, sensitivity_deviation=0.4),
    "seven choices, 4 listeners": _choice(2.0, 7, listener_count=4, votes_per_item=4),
    "several of four choices": CrowdSettings("choices", 1.0, 4),
    "a scale, subtle": _scale(0.5),
    "a scale, a fifth have the opposite taste": _scale(1.3, minority_proportion=0.2),
    "a scale, 4 listeners": _scale(1.3, listener_count=4, votes_per_item=4),
    "three scales": _scale(1.0, question_count=3),
}
_DETECTION_CROWDS = (
    "A/B, a clear preference",
    "two choices, clear",
    "seven choices, clear",
    "several of four choices",
)
# Honest listeners' accuracy on gold clips, and on the other clips' own labels if they have any.
_KNOWN_ANSWER_ACCURACIES = (
    (0.8, 0.6),
    (0.8, 1 / 7),
    (0.7, 1 / 7),
    (0.7, None),
    (0.5, None),
    (0.5, 0.3),
    (0.3, 0.3),
)


def simulate_flags(
    crowd: CrowdSettings, answer_counts: tuple[int, ...], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each listener's behaviour, and their flags with shape (len(answer_counts), listener_count)."""
    behaviours = []
    flags = []
    for _ in range(-(-_LISTENER_COUNT // crowd.listener_count)):
        study_behaviours, questions = simulate_study(crowd, answer_counts[-1], rng)
        behaviours.append(study_behaviours)
        flags.append(list(iter_flags(crowd, questions, answer_counts)))
    return np.concatenate(behaviours), np.concatenate(flags, axis=1)


def measure_false_flags(name: str, seed: int = 2) -> Figure:
    behaviours, flags = simulate_flags(CROWDS[name], _ANSWER_COUNTS, np.random.default_rng(seed))
    percentage = 100 * flags.any(axis=0)[behaviours == HONEST].mean()
    return Figure(f"{name}: honest listeners ever flagged", percentage, "%", floor=1, lower_is_better=True)


def measure_detection(name: str, seed: int = 2) -> Iterator[Figure]:
    crowd = replace(CROWDS[name], careless_proportion=0.2)
    behaviours, flags = simulate_flags(crowd, _DETECTION_ANSWER_COUNTS, np.random.default_rng(seed))
    for title, behaviour in (("random", RANDOM), ("constant", CONSTANT)):
        for answer_count, flagged in zip(_DETECTION_ANSWER_COUNTS, flags, strict=True):
            percentage = 100 * flagged[behaviours == behaviour].mean()
            yield Figure(f"{name}: {title} listeners flagged at {answer_count} answers", percentage, "%")


def measure_known_answer_flags() -> Iterator[Figure]:
    for gold_accuracy, label_accuracy in _KNOWN_ANSWER_ACCURACIES:
        flags = simulate_known_answer_flags(
            gold_accuracy, label_accuracy, listener_count=10, study_count=_KNOWN_ANSWER_STUDY_COUNT
        )
        labels = f"{label_accuracy:.0%} on labels" if label_accuracy else "no other labels"
        title = f"{gold_accuracy:.0%} right on gold, {labels}: honest listeners ever flagged"
        yield Figure(title, 100 * flags.mean(), "%", floor=1, lower_is_better=True)


def run() -> Iterator[Figure]:
    yield from map(measure_false_flags, CROWDS)
    yield from measure_known_answer_flags()
    for name in _DETECTION_CROWDS:
        yield from measure_detection(name)
