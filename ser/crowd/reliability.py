"""Listener reliability: agreement with the other listeners, and detection of careless responding.

Low agreement alone proves nothing: once clear clips have stopped, late listeners get only the disputed ones. Two
models of a listener's votes are therefore compared. In one, the votes follow the other listeners' votes on each
clip, with a response bias or, on a scale, an offset. In the other, they follow a habit that is independent of the
clip. The thresholds on the Bayes factor keep false positives under 1 % of honest listeners, although a listener is
scored again after every vote.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit, logsumexp

from ser.crowd import ratings
from ser.crowd.preferences import PairMetadata, PreferenceVotes
from ser.crowd.sensitivity import SENSITIVITIES, marginalize_sensitivity
from ser.crowd.votes import Float64Array, Indices, Votes, sum_by_group, to_proportions

_CAREFUL_PRIOR = 0.9  # that a listener is careful
_ITERATION_COUNT = 3
_CONCENTRATIONS = np.geomspace(0.3, 1000, 20)
_HABIT_CONCENTRATIONS = (0.05, 1.0, 100.0)  # Dirichlet concentrations: one answer, any mix, uniform
_HABIT_PRIOR = np.array([0.27, 0.03, 0.7])
_BIAS_PSEUDO_COUNT = 3.0  # votes
_MIN_WEIGHT = 1e-3
_FULL_RATER_WEIGHT_THRESHOLD = 0.5  # probability of being careful
# Thresholds on the log Bayes factor for a habit over listening. They hold for this many questions, and rise beyond.
_BASE_QUESTION_COUNT = 3
# The false-positive budget is spent at 30 votes, where guessers must be caught: thresholds are higher before and after.
_VOTE_COUNTS = (20, 30, 80)
_CHOICE_THRESHOLDS = (7.0, 5.6, 6.5)
_RATING_THRESHOLDS = (7.0, 2.2, 7.0)  # random ratings are often near the others'
_BINARY_THRESHOLD = 5.8  # a weak taste between two options is too close to guessing to tell by 30 votes
_MIN_CONSTANT_VOTE_COUNT = 15
_MIN_CONSTANT_PROPORTION = 0.95
_MIN_REJECTED_VOTE_COUNT = 8
_CLEAR_THRESHOLD = 0.75  # probability of the others' answer
_NO_PREFERENCE = 2


@dataclass(frozen=True, eq=False)
class Reliability:
    """Reliability scores. Each array has one entry per listener."""

    agreement: Float64Array  # proportion of the others' votes that match (within a step on a scale), or NaN
    weight: Float64Array  # 1 for a careful listener, down to nearly 0 for a careless one
    careless: NDArray[np.bool_]
    offset: Float64Array  # in steps above the others; 0 unless it is a scale


def compute_reliability(
    votes: Votes,
    *,
    ignored: Indices | None = None,
    is_scale: bool = False,
    pairs: PairMetadata | None = None,
    question_count: int = 1,
    items_per_clip: int = 1,
) -> Reliability:
    """Score each listener against the others. The votes of `ignored` listeners are not used to score others.

    With `pairs`, answers 0, 1 and 2 are the first clip, the second and no preference. `question_count` is the
    number of questions on which a listener can be flagged. With several choices, each of a clip's options is an
    item, and `items_per_clip` is their number.
    """
    is_reference = np.ones(votes.listener_count)
    if ignored is not None:
        is_reference[ignored] = 0
    comparable = votes.count_by_item(is_reference).sum(axis=1)[votes.item] > is_reference[votes.listener]
    votes = votes.where(comparable)
    if pairs:
        pairs = PairMetadata(pairs.swapped[comparable], pairs.systems)
    careful_probability = np.full(votes.listener_count, _CAREFUL_PRIOR)
    habit_log_likelihood = _compute_habit_log_likelihood(votes)
    for _ in range(_ITERATION_COUNT):
        reference_weight = careful_probability * is_reference
        if pairs:
            log_odds = _compute_preference_log_odds(votes, pairs, reference_weight)
        elif is_scale:
            log_odds = habit_log_likelihood - ratings.compute_log_likelihood(votes, reference_weight)
        else:
            log_odds = habit_log_likelihood - _compute_choice_log_likelihood(
                votes, _predict_answers(votes, reference_weight)
            )
        careful_probability = expit(logit(_CAREFUL_PRIOR) - log_odds)
    if not (pairs or is_scale):
        log_odds = _compute_choice_log_odds(votes, reference_weight, habit_log_likelihood)
    distance = np.abs(np.arange(votes.answer_count) - votes.answer[:, None])
    matching = (to_proportions(_count_other_votes(votes, is_reference)) * (distance <= is_scale)).sum(axis=1)
    vote_counts = np.bincount(votes.listener, minlength=votes.listener_count)
    threshold = np.interp(vote_counts, _VOTE_COUNTS, _RATING_THRESHOLDS if is_scale else _CHOICE_THRESHOLDS)
    if pairs or votes.answer_count == 2:
        threshold = np.full(votes.listener_count, _BINARY_THRESHOLD)
    careless = log_odds > threshold + np.log(max(question_count / _BASE_QUESTION_COUNT, 1))
    if pairs:
        careless |= _find_constant_abstainers(votes, reference_weight)
    elif not is_scale:
        careless |= _find_constant_responders(votes, reference_weight, items_per_clip)
    agreement = np.bincount(votes.listener, matching, votes.listener_count) / np.where(
        vote_counts, vote_counts, np.nan
    )
    full_weight_threshold = _FULL_RATER_WEIGHT_THRESHOLD if is_scale else _CAREFUL_PRIOR
    weight = np.clip(careful_probability / full_weight_threshold, _MIN_WEIGHT, 1).round(6)
    offset = (
        ratings.estimate_offsets(votes, careful_probability * is_reference)
        if is_scale
        else np.zeros(votes.listener_count)
    )
    return Reliability(agreement, weight, careless, offset)


def _compute_preference_log_odds(votes: Votes, pairs: PairMetadata, weight: Float64Array) -> Float64Array:
    """Return the log Bayes factor for carelessness. Votes for no preference are no evidence either way."""
    decided = votes.answer != _NO_PREFERENCE
    votes = votes.where(decided)
    votes = Votes(votes.item, votes.listener, votes.answer, votes.item_count, votes.listener_count, 2)
    swapped = pairs.swapped[decided]
    systems = pairs.systems[votes.item]
    preferences = PreferenceVotes(
        votes.listener,
        votes.listener_count,
        votes.answer == swapped,
        np.where(swapped[:, None], systems[:, ::-1], systems),
    )
    predicted = _predict_answers(votes, weight)
    return preferences.compute_careless_log_odds(np.where(swapped, predicted[:, 1], predicted[:, 0]))


def _find_constant_abstainers(votes: Votes, weight: Float64Array) -> NDArray[np.bool_]:
    """Return who answers "no preference" to nearly all the pairs on which the others have a clear one."""
    clear = _predict_answers(votes, weight)[:, :_NO_PREFERENCE].max(axis=1) >= _CLEAR_THRESHOLD
    return _find_listeners_with_high_rate(
        votes.where(clear), votes.answer[clear] == _NO_PREFERENCE, _MIN_CONSTANT_VOTE_COUNT
    )


def _count_answers(votes: Votes) -> Float64Array:
    """Return how often each listener gave each answer, shape (listener_count, answer_count)."""
    return sum_by_group(votes.listener, np.eye(votes.answer_count)[votes.answer], votes.listener_count)


def _find_constant_responders(votes: Votes, weight: Float64Array, items_per_clip: int) -> NDArray[np.bool_]:
    """Return who gives one answer to nearly everything, even where the others clearly reject that answer.

    The Bayes factor misses them, because a low sensitivity with a strong response bias gives the same votes.
    """
    group = votes.listener * items_per_clip + votes.item % items_per_clip
    group_counts = sum_by_group(
        group, np.eye(votes.answer_count)[votes.answer], votes.listener_count * items_per_clip
    )
    usual_answer = group_counts.argmax(axis=1)[group]
    is_usual = votes.answer == usual_answer
    rejected = _predict_answers(votes, weight)[np.arange(len(group)), usual_answer] <= 1 - _CLEAR_THRESHOLD
    return _find_listeners_with_high_rate(
        votes, is_usual, _MIN_CONSTANT_VOTE_COUNT * items_per_clip
    ) & _find_listeners_with_high_rate(votes.where(rejected), is_usual[rejected], _MIN_REJECTED_VOTE_COUNT)


def _find_listeners_with_high_rate(
    votes: Votes, condition: NDArray[np.bool_], min_count: int
) -> NDArray[np.bool_]:
    """Return for which listeners `condition` holds on nearly all their votes, and on at least `min_count`."""
    count, total = (
        np.bincount(ids, minlength=votes.listener_count)
        for ids in (votes.listener[condition], votes.listener)
    )
    return np.asarray(count >= np.maximum(min_count, _MIN_CONSTANT_PROPORTION * total))


def _compute_choice_log_odds(
    votes: Votes, weight: Float64Array, habit_log_likelihood: Float64Array
) -> Float64Array:
    """Return the log Bayes factor for carelessness, allowing for listeners who differ in sensitivity."""
    base_rates = to_proportions(votes.count_by_item(weight).sum(axis=0) + 1)
    log_ratios = np.log(_predict_answers(votes, weight) / base_rates)
    log_likelihoods = [
        _compute_choice_log_likelihood(votes, to_proportions(base_rates * np.exp(sensitivity * log_ratios)))
        for sensitivity in SENSITIVITIES
    ]
    by_sensitivity = np.stack(log_likelihoods, axis=1)
    answer_counts = _count_answers(votes)
    # A guesser may keep to the options that the clips call for, where the question offers more.
    habit_log_likelihood = np.maximum(habit_log_likelihood, answer_counts @ np.log(base_rates))
    return habit_log_likelihood - marginalize_sensitivity(
        by_sensitivity, habit_log_likelihood, votes.answer_count
    )


def _count_other_votes(votes: Votes, weight: Float64Array) -> Float64Array:
    """Return, for each vote, the other listeners' weighted counts on its item, shape (vote_count, answer_count)."""
    other_counts = votes.count_by_item(weight)[votes.item]
    other_counts[np.arange(len(other_counts)), votes.answer] -= weight[votes.listener]
    return np.maximum(other_counts, 0)


def _predict_answers(votes: Votes, weight: Float64Array) -> Float64Array:
    """Return each answer's probability given the other votes on the item, shape (vote_count, answer_count)."""
    return to_proportions(_count_other_votes(votes, weight) + _fit_dirichlet(votes.count_by_item(weight)))


def _compute_choice_log_likelihood(votes: Votes, predicted: Float64Array) -> Float64Array:
    """Return the log-likelihood of each listener's votes under `predicted`, adjusted for their response bias."""
    one_hot = np.eye(votes.answer_count)[votes.answer]
    observed, expected = (
        sum_by_group(votes.listener, values, votes.listener_count) for values in (one_hot, predicted)
    )
    response_bias = (observed[votes.listener] - one_hot + _BIAS_PSEUDO_COUNT) / (
        expected[votes.listener] - predicted + _BIAS_PSEUDO_COUNT
    )
    probabilities = (to_proportions(predicted * response_bias) * one_hot).sum(axis=1)
    return np.asarray(np.bincount(votes.listener, np.log(probabilities), votes.listener_count), np.float64)


def _compute_habit_log_likelihood(votes: Votes) -> Float64Array:
    """Return the log-likelihood of each listener's votes if they are independent of the clips."""
    answer_counts = _count_answers(votes)
    log_likelihoods = [
        _compute_dirichlet_log_likelihood(answer_counts, np.full(votes.answer_count, concentration))
        for concentration in _HABIT_CONCENTRATIONS
    ]
    return np.asarray(logsumexp(log_likelihoods, axis=0, b=_HABIT_PRIOR[:, None]))


def _fit_dirichlet(counts: Float64Array) -> Float64Array:
    """Return the Dirichlet parameters that best fit `counts`. Higher agreement gives smaller parameters."""
    sample = counts[:: len(counts) // 5000 + 1]
    candidates = np.outer(_CONCENTRATIONS, to_proportions(counts.sum(axis=0) + 1))
    return np.asarray(
        max(
            candidates,
            key=lambda pseudo_counts: _compute_dirichlet_log_likelihood(sample, pseudo_counts).sum(),
        )
    )


def _compute_dirichlet_log_likelihood(counts: Float64Array, pseudo_counts: Float64Array) -> Float64Array:
    """Return the Dirichlet-multinomial log-likelihood of each row of `counts`, with parameters `pseudo_counts`."""
    totals = gammaln(pseudo_counts.sum()) - gammaln(pseudo_counts.sum() + counts.sum(axis=1))
    return np.asarray(totals + (gammaln(counts + pseudo_counts) - gammaln(pseudo_counts)).sum(axis=1))
