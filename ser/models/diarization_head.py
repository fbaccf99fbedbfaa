"""The head that separates the speakers of one recording, from blocks of a quarter of a second."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.models.scorers import Linear, Scorer, l2_normalize
from ser.runtime.serialization import stored_as

# A block embedding has four parts: the directions that best separate speakers, those that are also invariant to
# emotion, the emotion itself with arousal first, and the log-odds that two people speak at once.
SPEAKER_COLUMNS = slice(0, 64)
INVARIANT_COLUMNS = slice(64, 112)
EMOTION_COLUMNS = slice(112, 118)
OVERLAP_COLUMN = 118
# The first invariant direction separates men from women, who lie about 4.5 on either side of 0.
SEX_COLUMN = INVARIANT_COLUMNS.start
# Block embeddings are scaled so that the mean of this many blocks of one speaker has a variance of 1.
SEGMENT_BLOCKS = 5
ClusterLabels = NDArray[np.intp]
_MAX_SEGMENTS = 16
_MAX_SPEAKER_CHANGES = 8
_SMOOTHED_BLOCKS = 7


@dataclass(frozen=True, eq=False)
class DiarizationHead:
    """Projects blocks to block embeddings, and scores pairs of clusters.

    `between_variance` is the between-speaker variance of each of `SPEAKER_COLUMNS`. `pair_scorer` maps the result of
    `compute_pair_features` to the log-odds that two clusters are different speakers.
    """

    projection: Linear
    between_variance: Float32Array = field(metadata=stored_as("between"))
    pair_scorer: Scorer = field(metadata=stored_as("different"))


def compute_cluster_means(
    block_embeddings: Float32Array, labels: ClusterLabels
) -> tuple[Float32Array, Float32Array]:
    """Return each cluster's mean, and its size in segments."""
    membership = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    sizes = membership.sum(axis=0)
    return membership.T @ block_embeddings / sizes[:, None], np.asarray(sizes / SEGMENT_BLOCKS, np.float32)


def compute_pair_features(
    block_embeddings: Float32Array, labels: ClusterLabels, between_variance: Float32Array
) -> tuple[ClusterLabels, Float32Array]:
    """Return each pair of clusters, and features of their difference, their variances and their alternation.

    Two speakers form two compact clusters of similar emotion, whereas one speaker's emotions form diffuse clusters.
    """
    means, sizes = compute_cluster_means(block_embeddings, labels)
    residuals = block_embeddings - means[labels]
    reliability = between_variance / (1 + between_variance)
    starts = np.flatnonzero(
        (np.diff(labels, prepend=-1) != 0) | (np.arange(len(labels)) % _SMOOTHED_BLOCKS == 0)
    )
    lengths = np.diff(starts, append=len(labels))
    segment_labels = labels[starts]
    smoothed = np.add.reduceat(residuals, starts) / lengths[:, None].astype(np.float32)
    variances = np.column_stack(
        [
            (smoothed[:, SPEAKER_COLUMNS] ** 2 * reliability).mean(axis=1),
            (smoothed[:, INVARIANT_COLUMNS] ** 2).mean(axis=1),
            (10 * smoothed[:, EMOTION_COLUMNS] ** 2).mean(axis=1),
            np.add.reduceat((residuals[:, SPEAKER_COLUMNS] ** 2).mean(axis=1), starts) / lengths,
        ]
    )
    pairs = np.column_stack(np.triu_indices(len(means), 1))
    rows = []
    for pair in pairs:
        pair_means = means[pair]
        in_pair = (segment_labels == pair[0]) | (segment_labels == pair[1])
        difference = pair_means[0] - pair_means[1]
        squares = difference[SPEAKER_COLUMNS] ** 2
        projections = (
            smoothed[in_pair, SPEAKER_COLUMNS]
            @ (difference[SPEAKER_COLUMNS] * reliability)
            / (squares @ reliability + 1e-6)
        )
        positive_features = [
            squares[0],
            squares[1:8].mean(),
            squares[32:].mean(),
            (squares / (1 + between_variance))[1:].mean(),
            (difference[INVARIANT_COLUMNS] ** 2).mean(),
            (pair_means[:, SPEAKER_COLUMNS] ** 2 * reliability).mean(),
            np.average(projections**2, weights=lengths[in_pair]),
            *np.average(variances[in_pair], 0, lengths[in_pair]),
            *np.sort(sizes[pair]).clip(max=_MAX_SEGMENTS),
            min(np.count_nonzero(np.diff(segment_labels[in_pair])), _MAX_SPEAKER_CHANGES),
        ]
        cosines = [
            l2_normalize(part).prod(axis=0).sum()
            for part in (
                pair_means[:, SPEAKER_COLUMNS] * np.sqrt(reliability),
                pair_means[:, INVARIANT_COLUMNS],
            )
        ]
        # Only differences of emotion count: spontaneous speech is never as neutral as an actor's neutral.
        emotion_differences = [
            *np.abs(difference[EMOTION_COLUMNS][:2]),
            np.linalg.norm(difference[EMOTION_COLUMNS][1:]),
        ]
        rows.append([*np.log(np.array(positive_features) + 0.01), *cosines, *emotion_differences])
    return pairs, np.array(rows, np.float32)
