"""Evidence of carelessness in A/B preferences.

A preference has no right answer, so a listener is honest if they follow the crowd, oppose it, or are consistent in
a taste of their own. Each pair is played in a random order, so a habit shows in the buttons that were pressed, and
not in the stored answers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import log_expit, logit, logsumexp

from ser.crowd.sensitivity import SENSITIVITIES, marginalize_sensitivity
from ser.crowd.votes import Float64Array, Indices, sum_by_group

# An honest listener's log odds for the clip that is played first.
_POSITION_BIASES = np.array([0.0, -0.8, 0.8, -1.8, 1.8, -2.6, 2.6])
_POSITION_BIAS_PRIOR = np.array([0.657, 0.14, 0.14, 0.03, 0.03, 0.0015, 0.0015])
# A careless listener's probability of pressing the first button.
_HABIT_PROBABILITIES = np.array([0.5, 0.005, 0.995])
_HABIT_PRIOR = np.array([0.8, 0.1, 0.1])
# The probability of preferring one system to another, for a listener who ranks the systems in their own way.
_INDIVIDUAL_TASTE_PROBABILITIES = np.array([0.08, 0.25, 0.75, 0.92])
_INDIVIDUAL_TASTE_PRIOR = 0.2
_LOG_ODDS_STEP = 0.05


@dataclass(frozen=True, eq=False)
class PairMetadata:
    """`swapped` has one entry per vote. `systems` has the index of each clip's system, shape (item_count, 2)."""

    swapped: NDArray[np.bool_]
    systems: Indices


@dataclass(frozen=True, eq=False)
class PreferenceVotes:
    """The votes that prefer one clip. Each array has one entry per vote, and refers to the order of playback."""

    listener: Indices
    listener_count: int
    chose_first: NDArray[np.bool_]
    systems: Indices  # shape (vote_count, 2)

    def compute_careless_log_odds(self, predicted_first: Float64Array) -> Float64Array:
        """Return each listener's log Bayes factor for a habit over listening.

        `predicted_first` is the probability that the other listeners prefer the clip that was played first.
        """
        # Rounding reduces any number of votes to a few hundred distinct cases.
        steps = np.rint(logit(predicted_first) / _LOG_ODDS_STEP).astype(np.intp)
        cases, case_index = np.unique(2 * steps + self.chose_first, return_inverse=True)
        case_counts = csr_array(
            (np.ones(len(steps)), (self.listener, case_index)), (self.listener_count, len(cases))
        )
        crowd_log_odds = _LOG_ODDS_STEP * (cases[:, None] // 2)
        signs = 2 * (cases[:, None] % 2) - 1
        by_habit = case_counts @ log_expit(signs * logit(_HABIT_PROBABILITIES))
        careless = logsumexp(by_habit, axis=1, b=_HABIT_PRIOR)
        by_bias = [
            case_counts @ log_expit(signs * (SENSITIVITIES * crowd_log_odds + bias))
            for bias in _POSITION_BIASES
        ]
        by_sensitivity = logsumexp(np.stack(by_bias, axis=2), axis=2, b=_POSITION_BIAS_PRIOR)
        honest = np.logaddexp(
            np.log1p(-_INDIVIDUAL_TASTE_PRIOR)
            + marginalize_sensitivity(by_sensitivity, careless, option_count=2),
            np.log(_INDIVIDUAL_TASTE_PRIOR) + self._compute_individual_taste_log_likelihood(),
        )
        return np.asarray(careless - honest)

    def _compute_individual_taste_log_likelihood(self) -> Float64Array:
        """Return the log-likelihood with an independent preference for each listener and pair of systems."""
        lower = self.systems.min(axis=1)
        upper = self.systems.max(axis=1)
        system_count = upper.max(initial=0) + 1
        keys, group = np.unique(
            (self.listener * system_count + lower) * system_count + upper, return_inverse=True
        )
        signs = np.where(self.chose_first == (self.systems[:, 0] == lower), 1, -1)[:, None]
        by_taste = sum_by_group(group, log_expit(signs * logit(_INDIVIDUAL_TASTE_PROBABILITIES)), len(keys))
        by_group = logsumexp(by_taste, axis=1) - np.log(len(_INDIVIDUAL_TASTE_PROBABILITIES))
        return np.asarray(np.bincount(keys // system_count**2, by_group, self.listener_count), np.float64)
