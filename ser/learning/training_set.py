"""The labels that one head is trained on."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.runtime.serialization import stored_as

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Each array has a row per clip.

    `targets` is one rating from -1 to 1, or a probability for each of `answers`.
    """

    task: str = field(metadata=stored_as("subject"))
    answers: tuple[str, ...]
    clip_ids: Ids
    targets: Float32Array
    weights: Float32Array
    # The index in `answers` of the label from a corpus or the admin, or -1.
    ground_truth: Ids = field(metadata=stored_as("known"))
    ends: tuple[float, ...] = ()  # the values of a user-defined scale that map to -1 and 1

    def __len__(self) -> int:
        return len(self.clip_ids)

    def __getitem__(self, rows: Mask) -> TrainingSet:
        return replace(
            self,
            clip_ids=self.clip_ids[rows],
            targets=self.targets[rows],
            weights=self.weights[rows],
            ground_truth=self.ground_truth[rows],
        )

    @property
    def scoring_targets(self) -> Float32Array:
        """The targets for scoring: the one-hot ground truth where there is one, otherwise the vote proportions."""
        one_hot = np.eye(len(self.answers), dtype=np.float32)[self.ground_truth]
        return np.where(self.ground_truth[:, None] >= 0, one_hot, self.targets)


@dataclass(frozen=True, eq=False)
class Provenance:
    """A version's training data: every clip that influenced it, those with votes, and each adapted head's labels."""

    clip_ids: Ids
    voted_ids: Ids
    training_sets: tuple[TrainingSet, ...] = field(metadata=stored_as("lessons"))
