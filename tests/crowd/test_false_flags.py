import numpy as np
import pytest

from harness.listener_models import CONSTANT, HONEST, RANDOM, CrowdSettings, iter_flags, simulate_study
from ser.crowd.gold import find_gold_failures

pytestmark = pytest.mark.slow


def simulate_flags(crowd, answer_counts):
    behaviours, questions = simulate_study(crowd, answer_counts[-1], np.random.default_rng(0))
    return behaviours, np.array(list(iter_flags(crowd, questions, answer_counts)))


@pytest.mark.parametrize(
    ("kind", "signal", "option_count"),
    [("preference", 1.4, 2), ("choice", 2, 2), ("choices", 1, 3), ("scale", 1.3, 5)],
)
def test_reliability_rarely_flags_minority_tastes_at_any_vote_count(kind, signal, option_count):
    crowd = CrowdSettings(
        kind, signal, option_count, listener_count=400, votes_per_item=10, minority_proportion=0.2
    )
    _, flags = simulate_flags(crowd, (6, 12, 20, 30, 40, 80))
    assert flags.any(axis=0).mean() <= 0.01


def test_reliability_flags_random_and_constant_answers_to_a_clear_preference():
    crowd = CrowdSettings("preference", 1.4, listener_count=200, votes_per_item=10, careless_proportion=0.2)
    behaviours, (early, late) = simulate_flags(crowd, (40, 200))
    assert early[behaviours == CONSTANT].all()
    assert late[behaviours == RANDOM].mean() >= 0.8
    assert (early | late)[behaviours == HONEST].mean() <= 0.01


@pytest.mark.parametrize("accuracy", [0.6, 0.8, 0.95])
def test_gold_check_allows_for_honest_differences_in_accuracy(accuracy):
    rng = np.random.default_rng(0)
    accuracies = rng.normal(accuracy, 0.08, (2000, 1)).clip(0, 1)
    correct_counts = (rng.random((2000, 100)) < accuracies).cumsum(axis=1)
    failures = [
        find_gold_failures(correct_counts[:, count - 1] / count, np.full(2000, count))
        for count in (*range(1, 13), 16, 25, 50, 100)
    ]
    assert np.any(failures, axis=0).mean() <= 0.01


@pytest.mark.parametrize(("signal", "expected"), [(0.2, False), (2, True)])
def test_reliability_flags_constant_no_preference_only_where_others_have_one(signal, expected):
    crowd = CrowdSettings("preference", signal, votes_per_item=10)
    _, questions = simulate_study(crowd, 40, np.random.default_rng(0))
    votes = questions[0].votes
    votes.answer[votes.listener == 0] = 2
    [flags] = iter_flags(crowd, questions, [40])
    assert flags[0] == expected


@pytest.mark.parametrize(
    ("kind", "signal", "option_count"), [("choice", 2, 2), ("choice", 2, 7), ("choices", 1, 4)]
)
def test_reliability_flags_a_constant_answer_within_40_votes(kind, signal, option_count):
    crowd = CrowdSettings(kind, signal, option_count, listener_count=200, careless_proportion=0.2)
    behaviours, [flags] = simulate_flags(crowd, (40,))
    assert flags[behaviours == CONSTANT].mean() >= 0.85
