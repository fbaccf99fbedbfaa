"""Votes on one question, as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.intp]
type Float64Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Votes:
    """Votes as parallel arrays of zero-based indices: `listener[n]` gave `answer[n]` to `item[n]`."""

    item: Indices
    listener: Indices
    answer: Indices
    item_count: int
    listener_count: int
    answer_count: int

    def count_by_item(self, weights: Float64Array | None = None) -> Float64Array:
        """Return the vote counts, shape (item_count, answer_count). `weights` has one entry per listener."""
        per_vote = None if weights is None else weights[self.listener]
        flat = np.bincount(
            self.item * self.answer_count + self.answer, per_vote, self.item_count * self.answer_count
        )
        return flat.reshape(self.item_count, self.answer_count).astype(np.float64)

    def where(self, mask: NDArray[np.bool_]) -> Votes:
        return Votes(
            self.item[mask],
            self.listener[mask],
            self.answer[mask],
            self.item_count,
            self.listener_count,
            self.answer_count,
        )


def sum_by_group(group: Indices, values: Float64Array, group_count: int) -> Float64Array:
    """Return the sum of the rows of `values`, shape (n, k), within each group, shape (group_count, k)."""
    return np.stack([np.bincount(group, column, group_count) for column in values.T], axis=1).astype(
        np.float64
    )


def to_proportions(counts: Float64Array) -> Float64Array:
    """Return `counts` with each row divided by its sum. A row of zeros is unchanged."""
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)
