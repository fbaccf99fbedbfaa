"""Simulated raters of scales: flag rates, and the coverage of 95 % confidence intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.report import Figure
from ser.crowd import means
from ser.crowd.reliability import compute_reliability
from ser.crowd.votes import Float64Array, Indices, Votes

ANSWER_COUNT = 30
_QUESTION_COUNT = 3
_STUDY_COUNT = 100
_DRAW_COUNT = 2000
_TRUTH_DRAW_COUNT = 200


@dataclass(frozen=True)
class Raters:
    """Parameters of a simulated crowd. Standard deviations are in steps of a five-point scale."""

    per_clip: int = 5
    steps: int = 5
    centre: float = 3.0
    clip_deviation: float = 0.9
    noise: float = 0.7
    careless_proportion: float = 0.2


CROWDS = {
    "5 ratings a clip": Raters(),
    "3 ratings a clip": Raters(per_clip=3),
    "9 ratings a clip": Raters(per_clip=9),
    "seven steps": Raters(steps=7),
    "good clips, whose mean is 3.8": Raters(centre=3.8, clip_deviation=0.8),
    "a noisy crowd": Raters(noise=0.9),
}
# listeners, sentences, and the proportion of all clips that each listener rates
DESIGNS = {
    "10 listeners rate all of 10 sentences": (10, 10, 1.0),
    "30 listeners rate a third of 40 sentences": (30, 40, 1 / 3),
    "8 listeners rate all of 60 sentences": (8, 60, 1.0),
    "60 listeners rate half of 8 sentences": (60, 8, 0.5),
    "100 listeners rate a twentieth of 200 sentences": (100, 200, 0.05),
}


def _quantize_ratings(perceived: Float64Array, steps: int = 5) -> Indices:
    """Convert `perceived` values from 1 to 5 into zero-based indices on a scale with `steps` steps."""
    return np.rint((perceived - 1) * (steps - 1) / 4).clip(0, steps - 1).astype(np.intp)


def simulate_flags(crowd: Raters, rng: np.random.Generator) -> dict[str, list[bool]]:
    """Simulate a study with three scales, and return the listeners' flags by behaviour.

    A careless listener is careless on one scale only.
    """
    clip_count = 8 * ANSWER_COUNT
    item = np.concatenate([rng.permutation(clip_count) for _ in range(crowd.per_clip)])
    listener = np.arange(len(item)) // ANSWER_COUNT
    listener_count = len(item) // ANSWER_COUNT
    careless = crowd.careless_proportion / 2
    behaviour = rng.choice(
        ["constant", "random", "offset", "usual"],
        listener_count,
        p=[careless, careless, 0.2, 0.8 - 2 * careless],
    )
    careless_question = rng.integers(_QUESTION_COUNT, size=listener_count)
    is_flagged = np.zeros(listener_count, bool)
    for question in range(_QUESTION_COUNT):
        offset = np.where(
            behaviour == "offset", rng.choice([-1, 1], listener_count), rng.normal(0, 0.3, listener_count)
        )
        sensitivity = rng.lognormal(0, 0.15, listener_count)
        noise = crowd.noise * rng.lognormal(0, 0.15, listener_count)
        truth = rng.normal(0, crowd.clip_deviation, clip_count)
        perceived = (
            crowd.centre
            + offset[listener]
            + sensitivity[listener] * truth[item]
            + rng.normal(0, noise[listener])
        )
        vote_behaviour = np.where(careless_question == question, behaviour, "usual")[listener]
        answer = np.select(
            [vote_behaviour == "constant", vote_behaviour == "random"],
            [
                rng.integers(crowd.steps, size=listener_count)[listener],
                rng.integers(crowd.steps, size=len(item)),
            ],
            _quantize_ratings(perceived, crowd.steps),
        )
        is_flagged |= compute_reliability(
            Votes(item, listener, answer, clip_count, listener_count, crowd.steps), is_scale=True
        ).careless
    return {name: is_flagged[behaviour == name].tolist() for name in ("offset", "constant", "random")}


def _simulate_ratings(
    level: float,
    shape: tuple[int, int],
    rng: np.random.Generator,
    common_effects: Float64Array | float | None = None,
) -> Float64Array:
    """Return one system's ratings, shape (listener_count, sentence_count), with listener and clip effects."""
    if common_effects is None:
        common_effects = _sample_common_effects(shape, rng)
    system_effects = (
        rng.normal(0, 0.25, (shape[0], 1)) + rng.normal(0, 0.35, shape[1]) + rng.normal(0, 0.7, shape)
    )
    return 1.0 + _quantize_ratings(level + common_effects + system_effects)


def _sample_common_effects(shape: tuple[int, int], rng: np.random.Generator) -> Float64Array:
    """Return the listener and sentence effects that all systems share."""
    return rng.normal(0, 0.5, (shape[0], 1)) + rng.normal(0, 0.35, shape[1])


def measure_coverage(
    design: tuple[int, int, float], draw_count: int, rng: np.random.Generator
) -> Float64Array:
    """Return the percentages of intervals that contain the true mean and the true difference of two systems."""
    levels = (3.9, 3.3)
    shape = design[:2]
    hits = []
    truths = [
        np.mean([_simulate_ratings(level, (300, 300), rng).mean() for _ in range(_TRUTH_DRAW_COUNT)])
        for level in levels
    ]
    for _ in range(draw_count):
        common_effects = _sample_common_effects(shape, rng)
        samples = []
        for level in levels:
            listener, sentence = np.nonzero(rng.random(shape) < design[2])
            value = _simulate_ratings(level, shape, rng, common_effects)[listener, sentence]
            samples.append(means.VoteSample(value, listener, sentence))
        intervals = means.estimate_mean(samples[0]).interval, means.estimate_difference(*samples).interval
        expected = truths[0], truths[0] - truths[1]
        hits.append([low <= truth <= high for (low, high), truth in zip(intervals, expected, strict=True)])
    return 100 * np.mean(hits, axis=0)


def run(seed: int = 1) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    for name, crowd in CROWDS.items():
        studies = [simulate_flags(crowd, rng) for _ in range(_STUDY_COUNT)]
        percentage = {
            behaviour: 100 * np.concatenate([study[behaviour] for study in studies]).mean()
            for behaviour in studies[0]
        }
        title = f"scales, {name}: careful raters a step apart who are flagged"
        yield Figure(title, percentage["offset"], "%", floor=1, lower_is_better=True)
        for behaviour in ("constant", "random"):
            yield Figure(
                f"  {behaviour} on one question, flagged by {ANSWER_COUNT} answers",
                percentage[behaviour],
                "%",
                floor=90,
            )
    for name, design in DESIGNS.items():
        for statistic, percentage in zip(
            ("mean", "difference"), measure_coverage(design, _DRAW_COUNT, rng), strict=True
        ):
            yield Figure(f"{name}: intervals that hold the {statistic}", percentage, "%", floor=93)
            yield Figure("  and no more than", percentage, "%", floor=97, lower_is_better=True)
