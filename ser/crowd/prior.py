"""A mixture model of a study's votes, which predicts the remaining votes on an item.

Each item belongs to a component with its own answer distribution: clearly angry, angry but often confused with
disgusted, and so on. The component weights depend on a cue, the emotion model's prediction. Both are fitted to the
study's own votes, so an emotion model that does not predict these listeners saves no votes.
"""

from dataclasses import dataclass

import numpy as np

from ser.crowd.consensus import NO_WINNER, find_plurality
from ser.crowd.votes import Float64Array, Indices, sum_by_group, to_proportions

WIN_PROBABILITY_THRESHOLD = 0.9
_MIN_FINISHED_ITEMS = 300  # finished items
_REFIT_GROWTH = 1.5
_INITIAL_ACCURACIES = (0.3, 0.45, 0.6, 0.75, 0.9)
_ITERATION_COUNT = 60
_SIMULATION_COUNT = 3000


@dataclass(frozen=True, eq=False)
class Prior:
    answer_probabilities: Float64Array  # shape (component_count, answer_count)
    component_weights: Float64Array  # shape (cue_count, component_count)

    def estimate_leader_win_probability(self, counts: Float64Array, cue: int, panel_size: int) -> float:
        """Return the probability that the leader in `counts` wins a panel of `panel_size` votes, ignoring ties."""
        [leader] = find_plurality(counts[None])
        if leader == NO_WINNER:
            return 0.0
        rng = np.random.default_rng(0)
        [responsibilities] = _compute_responsibilities(self, counts[None], np.array([cue]))
        components = rng.choice(len(self.answer_probabilities), _SIMULATION_COUNT, p=responsibilities)
        winners = find_plurality(
            counts
            + rng.multinomial(max(0, panel_size - int(counts.sum())), self.answer_probabilities[components])
        )
        return float(np.mean(winners[winners != NO_WINNER] == leader))


def should_fit_prior(finished_count: int, last_fit_count: int) -> bool:
    """Return whether to fit a prior with `finished_count` items, if the last fit had `last_fit_count`."""
    return finished_count >= max(_MIN_FINISHED_ITEMS, _REFIT_GROWTH * last_fit_count)


def fit_prior(counts: Float64Array, cue: Indices, cue_count: int) -> Prior:
    """Fit the mixture to `counts`, shape (item_count, answer_count), by expectation–maximisation.

    `cue` has one index per item. Items that stopped early do not bias the fit.
    """
    answer_count = counts.shape[1]
    initial = np.concatenate(
        [accuracy * np.eye(answer_count) + (1 - accuracy) / answer_count for accuracy in _INITIAL_ACCURACIES]
    )
    prior = Prior(initial, to_proportions(np.ones((cue_count, len(initial)))))
    for _ in range(_ITERATION_COUNT):
        responsibilities = _compute_responsibilities(prior, counts, cue)
        prior = Prior(
            to_proportions(responsibilities.T @ counts + 2 * initial),
            to_proportions(sum_by_group(cue, responsibilities, cue_count) + 0.2),
        )
    return prior


def _compute_responsibilities(prior: Prior, counts: Float64Array, cue: Indices) -> Float64Array:
    """Return each item's posterior over the components, shape (item_count, component_count)."""
    log_posterior = counts @ np.log(prior.answer_probabilities).T + np.log(prior.component_weights)[cue]
    return to_proportions(np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True)))
