import math

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ser.crowd.agreement import compute_alpha, compute_alpha_interval
from ser.crowd.consensus import NO_WINNER, find_ambiguous_items, find_plurality, fit_dawid_skene
from ser.crowd.reliability import compute_reliability
from ser.crowd.stopping import count_ratings_to_decide, count_votes_to_decide
from ser.crowd.votes import Votes


def simulate_votes(accuracies, *, item_count=300, seed=0) -> tuple[Votes, np.ndarray]:
    """Return votes and true answers. Every listener votes on every item, and guesses unless they know the answer."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=item_count)
    item, listener = np.divmod(np.arange(item_count * len(accuracies)), len(accuracies))
    answer = np.where(
        rng.random(len(item)) < np.array(accuracies)[listener], truth[item], rng.integers(4, size=len(item))
    )
    return Votes(item, listener, answer, item_count, len(accuracies), 4), truth


@given(arrays(int, (6, 4), elements=st.integers(0, 4)), st.booleans())
def test_alpha_matches_the_krippendorff_package(counts, scale):
    assume(np.count_nonzero(counts[counts.sum(axis=1) > 1].sum(axis=0)) > 1)
    expected = krippendorff.alpha(
        value_counts=counts, level_of_measurement="interval" if scale else "nominal"
    )
    assert compute_alpha(counts.astype(float), is_scale=scale) == pytest.approx(expected)


@pytest.mark.parametrize("counts", [np.zeros((0, 3)), np.eye(3), np.array([[3.0, 0], [2, 0]])])
def test_alpha_is_nan_without_two_distinct_paired_answers(counts):
    assert all(map(math.isnan, [compute_alpha(counts), *compute_alpha_interval(counts)]))


def test_alpha_interval_has_about_95_percent_coverage():
    intervals = [
        compute_alpha_interval(
            simulate_votes([0.6] * 5, item_count=80, seed=seed)[0].count_by_item(), resample_count=200
        )
        for seed in range(60)
    ]
    assert 52 <= sum(low < 0.6**2 < high for low, high in intervals) < 60


def test_dawid_skene_matches_crowd_kit():
    from crowdkit.aggregation import DawidSkene

    votes, _ = simulate_votes([0.8, 0.6, 0.5, 0.3, 0.0], item_count=100)
    table = pd.DataFrame({"task": votes.item, "worker": votes.listener, "label": votes.answer})
    expected = DawidSkene(n_iter=15, tol=-np.inf).fit_predict_proba(table).sort_index().sort_index(axis=1)
    np.testing.assert_allclose(
        fit_dawid_skene(votes, smoothing=0, max_iterations=15, tolerance=0), expected, atol=1e-6
    )


def test_dawid_skene_beats_plurality_with_random_voters():
    votes, truth = simulate_votes([0.8, 0.8, 0.8, 0, 0, 0, 0])
    assert (
        np.mean(fit_dawid_skene(votes).argmax(axis=1) == truth)
        > np.mean(votes.count_by_item().argmax(axis=1) == truth) + 0.05
    )


def test_plurality_and_ambiguity_handle_ties_and_weak_leads():
    counts = np.array([[2.0, 1, 1, 1], [3, 2, 2, 1], [2, 2, 0, 0], [0, 0, 0, 0]])
    assert list(find_plurality(counts)) == [0, 0, NO_WINNER, NO_WINNER]
    assert list(find_ambiguous_items(counts)) == [False, True, True, False]


def test_reliability_flags_guessers_only_where_others_agree():
    assert (
        list(compute_reliability(simulate_votes([0.7, 0.6, 0.6, 0.5, 0, 0])[0]).careless)
        == [False] * 4 + [True] * 2
    )
    assert not compute_reliability(simulate_votes([0] * 6)[0]).careless.any()


def test_reliability_does_not_flag_late_listeners_on_disputed_clips():
    votes, _ = simulate_votes([0.5] * 9, item_count=600)
    cumulative_counts = np.eye(4)[votes.answer].reshape(600, 9, 4).cumsum(axis=1)
    is_decided = np.array(
        [[count_votes_to_decide(counts) == 0 for counts in item] for item in cumulative_counts]
    )
    scores = compute_reliability(votes.where((is_decided.cumsum(axis=1) - is_decided == 0).ravel()))
    assert scores.agreement[-1] < 0.35
    assert not scores.careless.any()


@given(st.lists(st.integers(0, 5), min_size=2, max_size=6))
def test_count_votes_to_decide_is_minimal(counts):
    needed = count_votes_to_decide(counts)
    leader = counts.index(max(counts))
    for _ in range(needed):
        assert count_votes_to_decide(counts) > 0
        counts[leader] += 1
    assert count_votes_to_decide(counts) == 0


def test_count_ratings_to_decide_is_zero_at_a_small_standard_error():
    assert [count_ratings_to_decide(ratings) for ratings in ([], [3, 3], [3, 3, 4], [1, 3, 5])] == [
        3,
        1,
        0,
        1,
    ]
