"""Answers grouped by a column of the clips: each group's mean, and pairwise comparisons between groups."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from ser.crowd import means, pairing
from ser.crowd.questions import StudyError
from ser.workflows.labels.results import StudyResults

MAX_GROUPS = 30
_MEAN_COLUMNS = ["group", "mean", "low", "high", "votes", "clips", "listeners"]
_COMPARISON_COLUMNS = ["first", "second", "estimate", "low", "high", "p"]


@dataclass(frozen=True, eq=False)
class GroupStatistics:
    """Group means and comparisons. `low` and `high` bound a 95 % interval, and `p` is Holm-adjusted.

    A mean is the mean rating, the proportion of votes for one option, or the proportion of preferences won, where
    no preference counts as half. A comparison's `estimate` is the first group's mean minus the second's, or for
    preferences the proportion of their direct pairs that the first group won.
    """

    means: pd.DataFrame
    comparisons: pd.DataFrame
    matched_by: str | None


def list_group_columns(study_results: StudyResults) -> list[str]:
    """Return the columns with 2 to `MAX_GROUPS` distinct values, with likely system columns first."""
    values = defaultdict(set)
    for labels in study_results.clips.values():
        for column, value in labels.items():
            values[column].add(value)
    preferred = [
        pairing.resolve_column_name(study_results.clips, study_results.study.design.compare_by),
        *pairing.SYSTEM_COLUMNS,
    ]
    columns = (column for column in dict.fromkeys([*preferred, *sorted(values)]) if column in values)
    return [column for column in columns if 1 < len(values[column]) <= MAX_GROUPS]


def compute_group_statistics(
    study_results: StudyResults, key: str, column: str, option: str | None = None
) -> GroupStatistics:
    """Group the votes on question `key` by `column`. Votes are unweighted, and gold clips are omitted."""
    column = pairing.resolve_column_name(study_results.clips, column)
    usable = list_group_columns(study_results)
    if column not in usable:
        raise StudyError(
            f"No column {column} has 2 to {MAX_GROUPS} different values. These do: {', '.join(usable) or 'none'}."
        )
    aggregation = study_results.aggregations[key]
    items = study_results.items
    content = pairing.find_content_column(study_results.clips, column, study_results.study.design.match_by)
    contents = [study_results.clips[clip_id].get(content or "", clip_id) for clip_id in items.clip_id]
    group, other = (
        np.array([study_results.clips.get(clip_id, {}).get(column) for clip_id in ids], object)[
            aggregation.raw_votes.item
        ]
        for ids in (items.clip_id, items.other_clip_id)
    )
    is_preference = aggregation.question.kind == "preference"
    raw_votes = aggregation.raw_votes
    if is_preference:
        values = aggregation.compute_vote_values("first") + aggregation.compute_vote_values("neither") / 2
    else:
        values = aggregation.compute_vote_values(option)
    votes = pd.DataFrame(
        {
            "group": group,
            "other": other,
            "value": values,
            "listener": raw_votes.listener,
            "item": raw_votes.item,
            "content": pd.factorize(np.array(contents, object))[0][raw_votes.item],
        }
    )[(items.role == "clip").to_numpy()[raw_votes.item]]
    if is_preference:
        votes = votes[votes.other.notna() & (votes.group != votes.other)]
        votes = pd.concat([votes, votes.assign(group=votes.other, other=votes.group, value=1 - votes.value)])
    groups = dict(sorted(votes.groupby("group"), key=lambda entry: -entry[1].value.mean()))
    value_range = (1, len(aggregation.question.options)) if aggregation.question.is_scale else (0, 1)
    rows = [
        (
            name,
            *_clamp_estimate(means.estimate_mean(_to_sample(group_votes)), value_range),
            len(group_votes),
            group_votes["item"].nunique(),
            group_votes.listener.nunique(),
        )
        for name, group_votes in groups.items()
    ]
    return GroupStatistics(
        pd.DataFrame(rows, columns=_MEAN_COLUMNS),
        _compare_groups(groups, value_range, is_preference=is_preference),
        content,
    )


def _compare_groups(
    groups: dict[str, pd.DataFrame], value_range: tuple[int, int], *, is_preference: bool
) -> pd.DataFrame:
    rows = []
    max_difference = value_range[1] - value_range[0]
    for first, second in combinations(groups, 2):
        if not is_preference:
            estimate = means.estimate_difference(_to_sample(groups[first]), _to_sample(groups[second]))
            rows.append(
                (
                    first,
                    second,
                    *_clamp_estimate(estimate, (-max_difference, max_difference)),
                    estimate.compute_p_value(),
                )
            )
            continue
        direct_votes = groups[first][groups[first].other == second]
        if len(direct_votes):
            estimate = means.estimate_mean(_to_sample(direct_votes))
            rows.append(
                (first, second, *_clamp_estimate(estimate, value_range), estimate.compute_p_value(0.5))
            )
    table = pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)
    return table.assign(p=means.apply_holm_correction(table.p.to_numpy(float)))


def _to_sample(votes: pd.DataFrame) -> means.VoteSample:
    return means.VoteSample(*(votes[name].to_numpy() for name in ("value", "listener", "content")))


def _clamp_estimate(estimate: means.Estimate, value_range: tuple[int, int]) -> list[float]:
    """Return the estimate's value, lower bound and upper bound, clipped to `value_range`."""
    return list(np.clip([estimate.value, *estimate.interval], *value_range))


def compute_all_group_statistics(
    study_results: StudyResults, column: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the means and the comparisons for every question, and for each option of a choice question."""
    parts = {
        (key, option): compute_group_statistics(study_results, key, column, option)
        for key, aggregation in study_results.aggregations.items()
        for option in (
            aggregation.question.options if aggregation.question.kind in ("choice", "choices") else [""]
        )
    }
    mean_table, comparison_table = (
        pd.concat(
            {key: getattr(statistics, name) for key, statistics in parts.items()},
            names=["question", "option", None],
        )
        for name in ("means", "comparisons")
    )
    return mean_table.reset_index([0, 1]), comparison_table.reset_index([0, 1])
