"""A model of an attentive listener's ratings: the crowd's rating with an individual offset, range and noise."""

from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, ndtr

from ser.crowd.votes import Float64Array, Votes

# The unit is a quarter of the scale, which is one step on a five-point scale.
_OFFSETS = np.arange(-2, 2.1, 0.25)
_OFFSET_STD = 0.8
_MIN_NOISE_STD = 0.3
# Factors on the crowd's own range and noise, with their prior probabilities. A negative range is the opposite taste.
_RANGE_PRIOR = {-1.0: 0.06, -0.4: 0.003, 0.0: 0.003, 0.4: 0.04, 0.8: 0.3, 1.0: 0.3, 1.25: 0.294}
_NOISE_PRIOR = {0.75: 0.33, 1.0: 0.33, 1.2: 0.32, 1.5: 0.02}
_LAPSE_RATE = 0.01  # the proportion of ratings that are uniformly random
_ITERATION_COUNT = 5


def estimate_offsets(votes: Votes, weight: Float64Array) -> Float64Array:
    """Return each listener's mean offset, in scale steps, from other listeners' ratings of the same items."""
    offset = np.zeros(votes.listener_count)
    counts = np.bincount(votes.listener, minlength=votes.listener_count)
    for _ in range(_ITERATION_COUNT):
        total, other_weight = _sum_other_votes(votes, votes.answer - offset[votes.listener], weight)
        residuals = np.where(other_weight > 1e-6, votes.answer - total / np.maximum(other_weight, 1e-6), 0)
        offset = (offset + np.bincount(votes.listener, residuals, votes.listener_count) / (counts + 1)) / 2
    return offset


def compute_log_likelihood(votes: Votes, weight: Float64Array) -> Float64Array:
    """Return the log-likelihood of each listener's ratings, given the others' ratings and their `weight`."""
    if not len(votes.item):
        return np.zeros(votes.listener_count)
    unit = max((votes.answer_count - 1) / 4, 0.75)
    vote_weight = weight[votes.listener] + 1e-9
    adjusted = votes.answer - estimate_offsets(votes, weight)[votes.listener]
    total, other_weight = _sum_other_votes(votes, adjusted, weight)
    grand_mean = np.average(adjusted, weights=vote_weight)
    other_weight = other_weight + 1e-9
    # The covariance of two ratings of one item is the between-item variance. The remaining variance is noise.
    item_variance = float(
        np.average(
            (adjusted - grand_mean) * (total / other_weight - grand_mean), weights=vote_weight * other_weight
        )
    )
    noise_variance = float(np.average((adjusted - grand_mean) ** 2, weights=vote_weight)) - max(
        item_variance, 0
    )
    item_variance = max(item_variance, 0.01)
    noise_variance = max(noise_variance, (_MIN_NOISE_STD * unit) ** 2)
    precision = other_weight + noise_variance / item_variance
    expected = (total - grand_mean * other_weight) / precision
    posterior_variance = noise_variance / precision

    # Rounding reduces a million votes to a few thousand distinct cases.
    cases = np.round([8 * expected, 8 * np.sqrt(posterior_variance), votes.answer]).astype(int)
    packed = np.ravel_multi_index(tuple(cases - cases.min(axis=1, keepdims=True)), np.ptp(cases, axis=1) + 1)
    _, first_indices, case_index = np.unique(packed, return_index=True, return_inverse=True)
    expected, deviation, answer = (cases[:, first_indices] / np.array([[8], [8], [1]]))[..., None]
    offset, range_factor, noise_factor = np.array(list(product(_OFFSETS, _RANGE_PRIOR, _NOISE_PRIOR))).T
    predicted_mean = grand_mean + unit * offset + range_factor * expected
    predicted_std = np.hypot(noise_factor * np.sqrt(noise_variance), range_factor * deviation)
    upper = np.where(
        answer == votes.answer_count - 1, 1, ndtr((answer + 0.5 - predicted_mean) / predicted_std)
    )
    lower = np.where(answer == 0, 0, ndtr((answer - 0.5 - predicted_mean) / predicted_std))
    log_probabilities = np.log((1 - _LAPSE_RATE) * (upper - lower) + _LAPSE_RATE / votes.answer_count)
    case_counts = csr_array(
        (np.ones(len(case_index)), (votes.listener, case_index)), (votes.listener_count, len(first_indices))
    )
    offset_prior = np.exp(-((_OFFSETS / _OFFSET_STD) ** 2) / 2)
    prior = np.prod(list(product(offset_prior, _RANGE_PRIOR.values(), _NOISE_PRIOR.values())), axis=1)
    return np.asarray(logsumexp(case_counts @ log_probabilities, axis=1, b=prior / prior.sum()))


def _sum_other_votes(
    votes: Votes, values: Float64Array, weight: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Return, for each vote, the weighted sum of the other `values` on its item and their total weight."""
    vote_weight = weight[votes.listener]
    total, total_weight = (
        np.bincount(votes.item, terms, votes.item_count)[votes.item] - terms
        for terms in (vote_weight * values, vote_weight)
    )
    return total, np.maximum(total_weight, 0)
