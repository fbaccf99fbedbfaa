"""Divides clips into training, validation and test splits, keeping groups of clips together."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ser.corpora.sources import CorpusError

_SPLIT_NAMES = {2: ("train", "test"), 3: ("train", "validation", "test")}
_CANDIDATE_COUNT = 1000
# The weight of the labels' balance in a candidate's cost, relative to that of the splits' sizes.
_LABEL_WEIGHT = 0.5
_MAX_BALANCED_LABELS = 30


def parse_split_proportions(text: str) -> dict[str, float]:
    """Parse percentages such as "80,10,10" or "80,20" into proportions by split name. A split of 0 is omitted."""
    with suppress(ValueError, KeyError):
        percentages = [float(part) for part in text.split(",")]
        names = _SPLIT_NAMES[len(percentages)]
        if min(percentages) >= 0 and math.isclose(sum(percentages), 100):
            return {name: value / 100 for name, value in zip(names, percentages, strict=True) if value}
    raise CorpusError(
        f"splits must be two or three percentages that sum to 100, such as 80,10,10, got {text!r}."
    )


def assign_splits(
    labels: Mapping[int, str], groups: Iterable[Iterable[int]], shares: Mapping[str, float]
) -> dict[int, str]:
    """Return the name of each clip's split. Equal arguments give equal results, and no split is empty.

    Args:
        labels: The label of each clip, by id. The splits' proportions of each label are made similar.
        groups: Ids of clips that must share a split, such as a speaker's, or copies of one recording. Groups may
            overlap, and a clip may be in none.
        shares: The intended share of the clips, by split name.
    """
    disjoint_set = DisjointSet(labels)
    for group in groups:
        clip_ids = list(group)
        for clip_id in clip_ids[1:]:
            disjoint_set.merge(clip_ids[0], clip_id)
    if disjoint_set.n_subsets < len(shares):
        raise CorpusError(
            f"{len(shares)} splits need {len(shares)} speakers or more, and these clips have "
            f"{disjoint_set.n_subsets}. Speakers who share a copy of one recording count as one. "
            "Ask for fewer splits, label the speakers, or audit the corpus and exclude the copies."
        )
    components = np.unique([disjoint_set[clip_id] for clip_id in labels], return_inverse=True)[1]
    label_indices = np.unique(list(labels.values()), return_inverse=True)[1] % _MAX_BALANCED_LABELS
    counts = np.zeros((disjoint_set.n_subsets, label_indices.max() + 1))
    np.add.at(counts, (components, label_indices), 1)
    split_indices = _search_assignment(counts, list(shares.values()))
    names = list(shares)
    return {
        clip_id: names[split_indices[component]]
        for clip_id, component in zip(labels, components, strict=True)
    }


def _search_assignment(counts: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Return a split index for each row of `counts`, shape (component_count, label_count).

    Each candidate shuffles the rows and cuts them into runs of about the intended sizes.
    """
    expected_counts = np.outer(shares, counts.sum(axis=0))
    sizes = counts.sum(axis=1)

    def compute_cost(runs: list[np.ndarray]) -> float:
        errors = np.array([counts[run].sum(axis=0) for run in runs]) - expected_counts
        return float(np.abs(errors.sum(axis=1)).sum() + _LABEL_WEIGHT * np.abs(errors).sum())

    rng = np.random.default_rng(0)
    orders = (rng.permutation(len(counts)) for _ in range(_CANDIDATE_COUNT))
    best_runs = min((np.split(order, _find_cuts(sizes[order], shares)) for order in orders), key=compute_cost)
    split_indices = np.zeros(len(counts), int)
    for split_index, run in enumerate(best_runs):
        split_indices[run] = split_index
    return split_indices


def _find_cuts(sizes: np.ndarray, shares: Sequence[float]) -> list[int]:
    """Return the indices at which to cut `sizes` into non-empty runs whose totals are nearest to `shares`."""
    cumulative_shares = np.cumsum(sizes) / sizes.sum()
    cuts = [0]
    for index, boundary in enumerate(np.cumsum(shares[:-1]), 1):
        nearest_cut = int(np.abs(cumulative_shares - boundary).argmin()) + 1
        remaining_split_count = len(shares) - index
        cuts.append(min(max(nearest_cut, cuts[-1] + 1), len(sizes) - remaining_split_count))
    return cuts[1:]
