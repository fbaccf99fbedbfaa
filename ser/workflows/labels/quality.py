"""Quality scores and carelessness flags for each listener of a study."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ser.crowd.gold import find_gold_failures
from ser.crowd.questions import CANT_TELL
from ser.workflows.labels.vote_aggregation import VoteAggregation, count_occurrences

_MIN_FALSE_REPORT_COUNT = 5  # of clips that other listeners could answer
# These two apply to "can't tell" answers on clips on which the other listeners agree.
_MIN_ABSTENTION_COUNT = 15
_MIN_ABSTENTION_PROPORTION = 0.9


def compute_listener_quality(
    items: pd.DataFrame, votes: pd.DataFrame, listeners: pd.Index, aggregations: Mapping[str, VoteAggregation]
) -> pd.DataFrame:
    """Return a row for each of `listeners`, with scores, a weight for each question, and reasons for a flag."""
    votes = votes[votes.role != "practice"]
    answered = votes[votes.status.isin(["counted", "surplus"])]
    gold = answered[answered["item"].isin(items.index[items.role == "gold"])]
    scores = _score_gold_votes(gold, items.right, listeners, aggregations)
    quality = pd.DataFrame(
        {
            "gold_answered": count_occurrences(gold.listener[scores.notna()], listeners),
            "gold_score": scores.groupby(gold.listener).mean(),
            "median_s": answered.elapsed_s.astype(float).groupby(answered.listener).median(),
        },
        index=listeners,
    )
    report_counts = count_occurrences(
        votes[(votes.status == "broken") & votes["item"].isin(answered["item"])].listener, listeners
    )
    reasons = {
        "missed gold clips": find_gold_failures(
            quality.gold_score.to_numpy(float), quality.gold_answered.to_numpy(int)
        ),
        "reported good clips": (report_counts >= _MIN_FALSE_REPORT_COUNT)
        & (report_counts > count_occurrences(answered.listener, listeners)),
    }
    for aggregation in aggregations.values():
        careless = (
            aggregation.reliability.careless
            | aggregation.check_known_answers()
            | _find_constant_abstainers(aggregation, answered, listeners)
        )
        reasons[f"ignored the clips on {aggregation.question.title}"] = careless
    flags = pd.DataFrame(reasons, listeners)
    agreements = pd.DataFrame(
        {key: aggregation.reliability.agreement for key, aggregation in aggregations.items()}, listeners
    )
    weights = pd.DataFrame(
        {key: aggregation.reliability.weight for key, aggregation in aggregations.items()}, listeners
    )
    return quality.assign(
        flagged=flags.any(axis=1).astype(bool),
        agreement=agreements.mean(axis=1),
        reliability=weights.min(axis=1),
        flagged_for=["; ".join(flags.columns[row]) for row in flags.to_numpy(bool)],
    ).join(weights.add_prefix("weight_"))


def _score_gold_votes(
    gold: pd.DataFrame,
    correct_answers: pd.Series,
    listeners: pd.Index,
    aggregations: Mapping[str, VoteAggregation],
) -> pd.Series:
    """Return the proportion of correct answers in each gold vote.

    A rating is correct within one step, either as it is or after subtracting its rater's offset of up to one step.
    """
    scores = pd.DataFrame(index=gold.index)
    for key, aggregation in aggregations.items():
        expected = pd.Series([correct_answers[item].get(key) for item in gold["item"]], gold.index, object)
        is_correct = gold[key] == expected
        if aggregation.question.is_scale:
            offset = aggregation.reliability.offset[listeners.get_indexer(gold.listener)].clip(-1, 1).round()
            error = pd.to_numeric(gold[key], errors="coerce") - pd.to_numeric(expected)
            is_correct = (error.abs() <= 1) | ((error - offset).abs() <= 1)
        scores[key] = is_correct.astype(float).where(expected.notna(), math.nan)
    return scores.mean(axis=1)


def _find_constant_abstainers(
    aggregation: VoteAggregation, answered: pd.DataFrame, listeners: pd.Index
) -> np.ndarray:
    """Return whether each listener answers "can't tell" to nearly all the clips on which the others agree."""
    is_abstention = answered[aggregation.question.key] == CANT_TELL
    if not is_abstention.any():
        return np.zeros(len(listeners), bool)
    table = aggregation.table
    decided_items = table.index[(table.votes - table.cant_tell >= 2) & ~table.ambiguous]
    is_decided = answered["item"].isin(decided_items)
    abstention_counts, vote_counts = (
        count_occurrences(answered.listener[rows], listeners)
        for rows in (is_abstention & is_decided, is_decided)
    )
    return np.asarray(
        (abstention_counts >= _MIN_ABSTENTION_COUNT)
        & (abstention_counts >= _MIN_ABSTENTION_PROPORTION * vote_counts)
    )
