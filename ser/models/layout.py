"""Describes which columns of an embedding come from where, and names the groups of columns that heads read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Statistic = Literal["mean", "standard deviation"]
MEANS: tuple[Statistic, ...] = ("mean",)
STANDARD_DEVIATIONS: tuple[Statistic, ...] = ("standard deviation",)
STATISTICS = MEANS + STANDARD_DEVIATIONS
# One statistic of one layer, as (encoder id, layer, statistic), or the name of a block of acoustic features.
type Block = tuple[str, int, Statistic] | str


@dataclass(frozen=True)
class EncoderLayers:
    """Selects `statistics` over time of some layers of one encoder."""

    encoder_id: str
    layers: Sequence[int]
    statistics: tuple[Statistic, ...] = STATISTICS


# Layers of an encoder, or the name of a block of acoustic features.
type ColumnSelector = EncoderLayers | str


@dataclass(frozen=True, eq=False)
class EmbeddingLayout:
    """An embedding holds the columns of `pooled_layers` in order, and then each block of acoustic features.

    Attributes:
        encoder_versions: The version of each encoder's columns, by encoder id. It changes whenever their values do.
        layer_sizes: Each encoder's layer sizes, by encoder id.
        pooled_layers: The layers and statistics that an embedding holds.
        feature_sizes: The column count of each block of acoustic features, by name.
        groups: The columns of each named group, in the order in which a head reads them.
    """

    encoder_versions: Mapping[str, str]
    layer_sizes: Mapping[str, tuple[int, ...]]
    pooled_layers: tuple[EncoderLayers, ...]
    feature_sizes: Mapping[str, int]
    groups: Mapping[str, tuple[ColumnSelector, ...]]

    @cached_property
    def column_ranges(self) -> dict[Block, range]:
        """The columns of each block, in order."""
        sizes = {
            block: self.feature_sizes[block]
            if isinstance(block, str)
            else self.layer_sizes[block[0]][block[1]]
            for block in _list_blocks(*self.pooled_layers, *self.feature_sizes)
        }
        bounds = pairwise(accumulate(sizes.values(), initial=0))
        return {block: range(start, end) for block, (start, end) in zip(sizes, bounds, strict=True)}

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.column_ranges.values()))

    @property
    def version(self) -> str:
        """The key of stored embeddings."""
        return "+".join(self.encoder_versions.values())

    def get_version(self, group: str) -> str:
        """Return the key for what was fitted on `group`. Adding an encoder that it does not read leaves that valid."""
        encoder_ids = dict(self.get_layers(group))
        return "+".join(version for key, version in self.encoder_versions.items() if key in encoder_ids)

    def get_columns(self, group: str) -> NDArray[np.int32]:
        """Return the column indices of `group`."""
        return self.select_columns(*self.groups[group])

    def select_columns(self, *selectors: ColumnSelector) -> NDArray[np.int32]:
        """Return the column indices of `selectors`, in their order."""
        return np.concatenate(
            [self.column_ranges[block] for block in _list_blocks(*selectors)], dtype=np.int32
        )

    def get_layers(self, *groups: str) -> list[tuple[str, int]]:
        """Return the (encoder id, layer) pairs behind `groups`, in their order."""
        return [
            (selector.encoder_id, layer)
            for group in groups
            for selector in self.groups[group]
            if isinstance(selector, EncoderLayers)
            for layer in selector.layers
        ]

    def needs_acoustic_features(self, groups: Iterable[str]) -> bool:
        """Return whether any of `groups` has a block of acoustic features."""
        return any(isinstance(selector, str) for group in groups for selector in self.groups[group])


def _list_blocks(*selectors: ColumnSelector) -> list[Block]:
    blocks: list[Block] = []
    for selector in selectors:
        if isinstance(selector, str):
            blocks.append(selector)
        else:
            blocks += product([selector.encoder_id], selector.layers, selector.statistics)
    return blocks
