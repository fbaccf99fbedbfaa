"""A significance test for listeners' accuracy on gold clips."""

import numpy as np
from numpy.typing import NDArray

from ser.crowd.votes import Float64Array, Indices

_SIGNIFICANCE_LEVEL = 0.001
_MAX_ACCURACY = 0.9  # careful listeners make errors even on the clearest clips
# The concentration of the beta distribution of honest listeners' accuracies. Without that variation, enough gold
# clips would flag everyone who is below the median.
_CONCENTRATION = 20


def find_gold_failures(scores: Float64Array, gold_counts: Indices) -> NDArray[np.bool_]:
    """Return whether each score is in the lower tail of a beta-binomial distribution around the crowd's median.

    `scores` are proportions of correct answers, and NaN where `gold_counts` is 0. The median is the reference because
    gold clips may be harder than intended.
    """
    # scipy.stats is slow to import, and a first verdict does not need it.
    from scipy.stats import betabinom

    failures = np.zeros(len(scores), bool)
    answered = gold_counts > 0
    if not answered.any():
        return failures
    accuracy = np.clip(np.median(scores[answered]), 1 - _MAX_ACCURACY, _MAX_ACCURACY)
    correct_counts = np.ceil((scores * gold_counts)[answered].round(6))
    p_values = betabinom.cdf(
        correct_counts, gold_counts[answered], _CONCENTRATION * accuracy, _CONCENTRATION * (1 - accuracy)
    )
    failures[answered] = p_values < _SIGNIFICANCE_LEVEL
    return failures
