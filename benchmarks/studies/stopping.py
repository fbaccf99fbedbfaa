"""The number of votes needed to find the full panel's winner, when its real votes arrive in random order."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.predictions import fit_head_without, predict
from benchmarks.report import Figure
from benchmarks.studies.crowd import Panels
from ser.crowd.design import Design
from ser.crowd.prior import WIN_PROBABILITY_THRESHOLD, Prior, fit_prior, should_fit_prior
from ser.crowd.stopping import count_votes_to_decide
from training.recipes import emotion

_ORDER_COUNT = 20
_MIN_MATCH_PERCENTAGE = 93.5

Counts = tuple[int, ...]


def run(panels: Panels, shared: Path) -> Iterator[Figure]:
    match, votes = _average_over_orders(
        panels, lambda rng: _replay_votes(panels, rng, lambda counts: not count_votes_to_decide(counts))
    )
    yield Figure("a lead of two: clips that match the full panel", match, "%", floor=_MIN_MATCH_PERCENTAGE)
    yield Figure(
        "  votes a clip", votes, peer=panels.counts.sum(axis=1).mean(), floor=4.1, lower_is_better=True
    )
    for count in (4, 7, 8):
        match, _ = _average_over_orders(
            panels, lambda rng, count=count: _replay_votes(panels, rng, lambda counts: sum(counts) >= count)
        )
        yield Figure(f"  match with a fixed {count} votes", match, "%")

    # The predictions are from a head fitted without CREMA-D, on those of its clips whose audio is available.
    clips = emotion.load_training_clips(shared)
    prediction_rows = predict(
        fit_head_without(clips, "cremad"), clips[clips.table.eval("corpus == 'cremad' and set == 'acted'")]
    )
    predictions = prediction_rows.label.set_axis([Path(path).stem for path in prediction_rows.path])
    panels = panels[np.isin(panels.clips, predictions.index)]
    names, cue = np.unique(predictions[panels.clips], return_inverse=True)
    without_prior = _average_over_orders(
        panels, lambda rng: _replay_votes(panels, rng, lambda counts: not count_votes_to_decide(counts))
    )
    match, votes = _average_over_orders(panels, lambda rng: _replay_with_prior(panels, rng, cue, len(names)))
    yield Figure(
        f"with the model, {len(cue):,} clips: match the full panel (peer: a lead of two)",
        match,
        "%",
        without_prior[0],
        target=_MIN_MATCH_PERCENTAGE,
    )
    yield Figure("  votes a clip", votes, peer=without_prior[1], target=3.5, lower_is_better=True)
    match, votes = _average_over_orders(
        panels, lambda rng: _replay_with_prior(panels, rng, rng.permutation(cue), len(names)), 5
    )
    yield Figure("  match if the model's guesses are shuffled, and so worthless", match, "%")
    yield Figure("  votes a clip then", votes)


def _average_over_orders(
    panels: Panels, replay: Callable[[np.random.Generator], np.ndarray], order_count: int = _ORDER_COUNT
) -> np.ndarray:
    """Return the mean percentage of clips that match the panel, and the mean votes per clip.

    Ties are broken at random.
    """
    scores = []
    for seed in range(order_count):
        rng = np.random.default_rng(seed)
        counts = replay(rng)
        winners = (counts + rng.random(counts.shape) / 2).argmax(axis=1)
        scores.append([100 * np.mean(winners == panels.counts.argmax(axis=1)), counts.sum(axis=1).mean()])
    return np.mean(scores, axis=0)


def _collect_votes(
    panels: Panels, clip: int, rng: np.random.Generator, is_clear: Callable[[Counts], bool]
) -> list[int]:
    counts = [0] * len(panels.emotions)
    for answer in panels.shuffle_votes(clip, rng):
        counts[answer] += 1
        if is_clear(tuple(counts)):
            break
    return counts


def _replay_votes(panels: Panels, rng: np.random.Generator, is_clear: Callable[[Counts], bool]) -> np.ndarray:
    return np.array([_collect_votes(panels, clip, rng, is_clear) for clip in range(len(panels.counts))])


def _replay_with_prior(
    panels: Panels, rng: np.random.Generator, cue: np.ndarray, cue_count: int
) -> np.ndarray:
    """Replay votes as a study does: stop at a lead of two at first, then use a prior fitted on the votes so far."""

    @cache
    def is_clear(prior: Prior | None, counts: Counts, clip_cue: int) -> bool:
        if prior is None:
            return not count_votes_to_decide(counts)
        return (
            prior.estimate_leader_win_probability(np.array(counts, float), clip_cue, Design.votes_wanted)
            >= WIN_PROBABILITY_THRESHOLD
        )

    collected = np.zeros_like(panels.counts)
    order = rng.permutation(len(cue))
    prior = None
    fitted_count = 0
    for finished_count, clip in enumerate(order, 1):
        collected[clip] = _collect_votes(panels, clip, rng, lambda counts: is_clear(prior, counts, cue[clip]))  # noqa: B023
        if should_fit_prior(finished_count, fitted_count):
            prior = fit_prior(collected[order[:finished_count]], cue[order[:finished_count]], cue_count)
            fitted_count = finished_count
    return collected
