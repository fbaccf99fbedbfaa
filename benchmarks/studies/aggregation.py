"""Krippendorff's alpha and Dawid–Skene on the real votes, compared with reference implementations."""

import time
import warnings
from collections.abc import Iterator

import krippendorff
import numpy as np
import pandas as pd

from benchmarks.report import Figure
from benchmarks.studies.crowd import Panels
from ser.crowd.agreement import compute_alpha, compute_alpha_interval
from ser.crowd.consensus import fit_dawid_skene
from ser.crowd.votes import Votes

_PUBLISHED_ALPHA = 0.281
_ROUNDS = 30
_CLIPS_PER_LISTENER = 30


def run(panels: Panels) -> Iterator[Figure]:
    from crowdkit.aggregation import DawidSkene

    earmark_alpha = compute_alpha(panels.counts)
    reference_alpha = krippendorff.alpha(value_counts=panels.counts, level_of_measurement="nominal")
    low, high = compute_alpha_interval(panels.counts)
    yield Figure(
        f"Krippendorff's alpha of CREMA-D's votes (95 % interval {low:.3f} to {high:.3f})",
        earmark_alpha,
        peer=reference_alpha,
    )
    yield Figure(
        "  distance from the known 0.281",
        abs(earmark_alpha - _PUBLISHED_ALPHA),
        floor=0.0005,
        lower_is_better=True,
    )

    votes = _assign_votes_to_listeners(panels)
    table = pd.DataFrame({"task": votes.item, "worker": votes.listener, "label": votes.answer})
    start = time.perf_counter()
    actual = fit_dawid_skene(votes, smoothing=0, max_iterations=_ROUNDS, tolerance=0)
    middle = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        expected = DawidSkene(n_iter=_ROUNDS, tol=-np.inf).fit_predict_proba(table)
    end = time.perf_counter()
    expected = expected.sort_index().sort_index(axis=1).to_numpy()
    same_label_percentage = 100 * np.mean(actual.argmax(axis=1) == expected.argmax(axis=1))
    yield Figure("Dawid–Skene: clips with Crowd-Kit's label", same_label_percentage, "%", floor=99.9)
    # Where a listener rated no clip of some emotion, Crowd-Kit distributes that row over the answers that they
    # ever gave, and Earmark over all answers.
    close_percentage = 100 * np.mean(np.abs(actual - expected).max(axis=1) < 0.001)
    yield Figure("  clips whose probabilities are all within 0.001 of its", close_percentage, "%", floor=99.5)
    yield Figure("  time", middle - start, "s", peer=end - middle)


def _assign_votes_to_listeners(panels: Panels) -> Votes:
    """Assign the votes to simulated listeners, since the file has vote counts but no listener identities."""
    rng = np.random.default_rng(0)
    answers = [panels.shuffle_votes(clip, rng) for clip in range(len(panels.counts))]
    item = np.repeat(np.arange(len(answers)), [len(clip_answers) for clip_answers in answers])
    vote_index = np.concatenate([np.arange(len(clip_answers)) for clip_answers in answers])
    _, listener = np.unique(
        item // _CLIPS_PER_LISTENER * (vote_index.max() + 1) + vote_index, return_inverse=True
    )
    return Votes(
        item, listener, np.concatenate(answers), len(answers), listener.max() + 1, len(panels.emotions)
    )
