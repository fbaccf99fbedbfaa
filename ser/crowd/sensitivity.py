"""A random-effects model of how strongly honest listeners follow the crowd.

A listener's sensitivity multiplies the crowd's log odds for each answer: 1 is the average listener, 0 hears no
difference between items, and a negative value is the opposite taste. Its distribution is inferred from the other
listeners, so a low sensitivity is evidence of carelessness only in a crowd whose other members are alike.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy.special import softmax

from ser.crowd.votes import Float64Array, to_proportions

SENSITIVITIES = np.arange(-1.25, 2.01, 0.25)
_MEANS = (0.5, 0.75, 1.0, 1.25, 1.5)
_DEVIATION_PRIOR = {0.2: 0.55, 0.35: 0.3, 0.6: 0.12, 1.0: 0.03}
_CARELESS_PROPORTIONS = np.array([0.02, 0.1, 0.3])
_OPPOSITE_TASTE_PROPORTION = 0.1
# Of listeners with any sensitivity at all, whatever the crowd's. Two options are more often a matter of taste.
_BINARY_OUTLIER_PROPORTION = 0.03
_OUTLIER_PROPORTION = 0.008


def marginalize_sensitivity(
    log_likelihoods: Float64Array, careless_log_likelihoods: Float64Array, option_count: int
) -> Float64Array:
    """Return each listener's log-likelihood of being honest, under the distribution that fits the other listeners.

    `log_likelihoods` has shape (listener_count, len(SENSITIVITIES)).
    """
    maximum = log_likelihoods.max(axis=1, keepdims=True)
    priors = _build_priors(_BINARY_OUTLIER_PROPORTION if option_count == 2 else _OUTLIER_PROPORTION)
    likelihoods = np.exp(log_likelihoods - maximum) @ priors.T
    # Shape (listener_count, prior_count, len(_CARELESS_PROPORTIONS)).
    mixture = np.logaddexp(
        (np.log(likelihoods) + maximum)[..., None] + np.log1p(-_CARELESS_PROPORTIONS),
        careless_log_likelihoods[:, None, None] + np.log(_CARELESS_PROPORTIONS),
    )
    log_prior = np.log(np.tile(list(_DEVIATION_PRIOR.values()), len(_MEANS)))[:, None]
    posterior = softmax(log_prior + mixture.sum(axis=0) - mixture, axis=(1, 2)).sum(axis=2)
    return np.asarray(np.log((posterior * likelihoods).sum(axis=1)) + maximum[:, 0])


@cache
def _build_priors(outlier_proportion: float) -> Float64Array:
    """Return the candidate distributions over `SENSITIVITIES`, one to a row."""
    mean, deviation = np.array(list(product(_MEANS, _DEVIATION_PRIOR))).T[..., None]
    majority, minority = (
        to_proportions(np.exp(-(((sign * SENSITIVITIES - mean) / deviation) ** 2) / 2)) for sign in (1, -1)
    )
    typical = (1 - _OPPOSITE_TASTE_PROPORTION) * majority + _OPPOSITE_TASTE_PROPORTION * minority
    outliers = to_proportions(np.asarray(SENSITIVITIES != 0, np.float64))
    return (1 - outlier_proportion) * typical + outlier_proportion * outliers
