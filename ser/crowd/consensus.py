"""Vote aggregation by plurality, and by the Dawid-Skene model with one confusion matrix per listener."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ser.crowd.votes import Float64Array, Indices, Votes, to_proportions

NO_WINNER = -1
_AMBIGUITY_THRESHOLD = 0.4
SMOOTHING = 4.0
_EPSILON = 1e-10
_ASSUMED_ACCURACY = 0.5


def find_plurality(counts: Float64Array) -> Indices:
    """Return the index of each item's most frequent answer, or `NO_WINNER` for a tie or no votes."""
    max_counts = counts.max(axis=1, keepdims=True)
    return np.where(
        ((counts > max_counts - _EPSILON).sum(axis=1) == 1) & (max_counts[:, 0] > 0),
        counts.argmax(axis=1),
        NO_WINNER,
    )


def find_ambiguous_items(counts: Float64Array, undecided: Float64Array | float = 0) -> NDArray[np.bool_]:
    """Return whether each item's top answer is tied or has under 40 % of its votes, `undecided` ones included."""
    total = counts.sum(axis=1) + undecided
    is_weak = counts.max(axis=1) / np.maximum(total, 1) < _AMBIGUITY_THRESHOLD
    return (total > 0) & (is_weak | (find_plurality(counts) == NO_WINNER))


def fit_dawid_skene(
    votes: Votes, *, smoothing: float = SMOOTHING, max_iterations: int = 100, tolerance: float = 1e-4
) -> Float64Array:
    """Return the posterior of the true answer, shape (item_count, answer_count), with zeros for unvoted items.

    A listener's few dozen votes cannot fill a confusion matrix, so each row starts with `smoothing` pseudo-votes
    from a moderately accurate listener. With `smoothing=0` this is the method as published in 1979.
    """
    answer_count = votes.answer_count
    prior_confusion = _ASSUMED_ACCURACY * np.eye(answer_count) + (1 - _ASSUMED_ACCURACY) / answer_count
    # incidence[listener * size + answer, item] is 1 for each vote
    cells = (votes.listener * answer_count + votes.answer, votes.item)
    incidence = csr_array(
        (np.ones(len(votes.item)), cells), shape=(votes.listener_count * answer_count, votes.item_count)
    )
    posterior = to_proportions(votes.count_by_item())
    has_votes = posterior.any(axis=1, keepdims=True)
    for _ in range(max_iterations):
        # confusion[listener, answer, true answer]
        confusion = (incidence @ posterior).reshape(-1, answer_count, answer_count)
        confusion = np.maximum(confusion + smoothing * prior_confusion, _EPSILON)
        confusion /= confusion.sum(axis=1, keepdims=True)
        log_posterior = incidence.T @ np.log(confusion).reshape(-1, answer_count)
        log_posterior += np.log(np.maximum(to_proportions(posterior.sum(axis=0) + smoothing), _EPSILON))
        previous = posterior
        posterior = (
            to_proportions(np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))) * has_votes
        )
        if np.abs(posterior - previous).max(initial=0) < tolerance:
            break
    return posterior
