"""Detection of careless listeners from known answers. It works for a study's first listener, who has no crowd."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, logsumexp, softmax, xlog1py, xlogy

from ser.crowd.votes import Float64Array, Indices, Votes, sum_by_group

NO_LABEL = -1
# Between two options, an honest listener can be at chance or constant: good synthetic speech sounds natural.
_MIN_OPTION_COUNT = 3
_BAYES_FACTOR_THRESHOLD = 130
# Honest accuracy on gold clips is the listeners' median, with pseudo-listeners this far from chance to perfect.
_PRIOR_GOLD_SKILL = 0.75
_PSEUDO_LISTENER_COUNT = 2
_MAX_GOLD_ACCURACY = 0.9
_GOLD_CONCENTRATION = 20
# The prior on an honest listener's skill on other labelled clips. Skill 0 stands for labels that nobody can hear.
_LABEL_SKILLS = np.linspace(0, 0.9, 10)
_MIN_CONSTANT_PROPORTION = 0.95
_MIN_CONTRADICTED_COUNT = 10
_MIN_CONTRADICTED_PROPORTION = 0.5
_MIN_OTHER_LABEL_COUNT = 2


@dataclass(frozen=True, eq=False)
class KnownAnswers:
    """Each item's label as an option index or `NO_LABEL`, and whether the item is gold."""

    label: Indices
    is_gold: NDArray[np.bool_]


def find_guessers(votes: Votes, known: KnownAnswers) -> NDArray[np.bool_]:
    """Return for which listeners chance explains their gold and labelled clips far better than listening does.

    The labels of other clips may be wrong, so they multiply the Bayes factor by at most `len(_LABEL_SKILLS)`.
    """
    is_gold = known.is_gold[votes.item]
    gold_correct, gold_wrong = _count_matches(votes.where(is_gold), known)
    has_gold = gold_correct + gold_wrong > 0
    if votes.answer_count < _MIN_OPTION_COUNT or not has_gold.any():
        return np.zeros(votes.listener_count, bool)
    chance = 1 / votes.answer_count
    scores = gold_correct[has_gold] / (gold_correct + gold_wrong)[has_gold]
    prior_scores = np.full(_PSEUDO_LISTENER_COUNT, chance + _PRIOR_GOLD_SKILL * (1 - chance))
    accuracy = np.clip(np.median([*scores, *prior_scores]), chance, _MAX_GOLD_ACCURACY)
    alpha = _GOLD_CONCENTRATION * accuracy
    beta = _GOLD_CONCENTRATION - alpha
    gold_log_likelihood = betaln(alpha + gold_correct, beta + gold_wrong) - betaln(alpha, beta)

    correct, wrong = _count_matches(votes.where(~is_gold), known)
    label_log_likelihood = _compute_label_log_likelihood(correct, wrong, chance)
    chance_log_likelihood = _compute_log_likelihood(gold_correct + correct, gold_wrong + wrong, chance)
    log_odds = chance_log_likelihood - gold_log_likelihood - label_log_likelihood
    return np.asarray(log_odds > np.log(_BAYES_FACTOR_THRESHOLD))


def find_constant_responders(votes: Votes, known: KnownAnswers) -> NDArray[np.bool_]:
    """Return who gives one answer to nearly everything, although most of their clips have various other labels.

    A label does not contradict an answer that most of the clip's other listeners also gave.
    """
    one_hot = np.eye(votes.answer_count)
    answer_counts = sum_by_group(votes.listener, one_hot[votes.answer], votes.listener_count)
    vote_counts = answer_counts.sum(axis=1)
    item_counts = votes.count_by_item()
    agreeing_counts = item_counts[votes.item, votes.answer] - 1
    has_support = 2 * agreeing_counts > item_counts.sum(axis=1)[votes.item] - 1
    label = known.label[votes.item]
    is_contradicted = (label != NO_LABEL) & (label != votes.answer) & ~has_support
    label_counts = sum_by_group(
        votes.listener[is_contradicted], one_hot[label[is_contradicted]], votes.listener_count
    )
    min_contradicted_counts = np.maximum(_MIN_CONTRADICTED_COUNT, _MIN_CONTRADICTED_PROPORTION * vote_counts)
    return np.asarray(
        (answer_counts.max(axis=1) >= _MIN_CONSTANT_PROPORTION * vote_counts)
        & (label_counts.sum(axis=1) >= min_contradicted_counts)
        & (np.count_nonzero(label_counts, axis=1) >= _MIN_OTHER_LABEL_COUNT)
        & (votes.answer_count >= _MIN_OPTION_COUNT)
    )


def _count_matches(votes: Votes, known: KnownAnswers) -> tuple[Indices, Indices]:
    """Return each listener's counts of correct and of wrong answers on labelled items."""
    label = known.label[votes.item]
    is_correct = votes.answer == label
    return (
        np.bincount(votes.listener[is_correct], minlength=votes.listener_count),
        np.bincount(votes.listener[~is_correct & (label != NO_LABEL)], minlength=votes.listener_count),
    )


def _compute_label_log_likelihood(correct: Indices, wrong: Indices, chance: float) -> Float64Array:
    """Return the log-likelihood under listening. Skill 0 gains prior weight where most listeners are at chance."""
    skill_count = len(_LABEL_SKILLS)
    by_skill = _compute_log_likelihood(correct, wrong, chance + _LABEL_SKILLS[:, None] * (1 - chance))
    posteriors = softmax(by_skill, axis=0)[0, correct + wrong > 0]
    pseudo_posteriors = np.full(_PSEUDO_LISTENER_COUNT, 1 / skill_count)
    chance_weight = max(1 / skill_count, np.median([*posteriors, *pseudo_posteriors]))
    weights = np.full(skill_count, (1 - chance_weight) / (skill_count - 1))
    weights[0] = chance_weight
    return np.asarray(logsumexp(by_skill, axis=0, b=weights[:, None]))


def _compute_log_likelihood(correct: Indices, wrong: Indices, accuracy: Float64Array | float) -> Float64Array:
    return np.asarray(xlogy(correct, accuracy) + xlog1py(wrong, -accuracy))
