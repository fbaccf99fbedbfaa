"""Speaker diarization. Blocks are over-clustered, and clusters are merged until all are different speakers.

Between merges, a hidden Markov model with one state for each cluster moves the boundaries.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.models.diarization_head import (
    OVERLAP_COLUMN,
    SEGMENT_BLOCKS,
    SEX_COLUMN,
    SPEAKER_COLUMNS,
    ClusterLabels,
    DiarizationHead,
    compute_cluster_means,
    compute_pair_features,
)
from ser.models.scorers import l2_normalize
from ser.models.thresholds import DecisionThresholds

MAX_SPEAKERS = 8
_MAX_INITIAL_CLUSTERS = 20
# Neighbouring blocks are far from independent, so each one's log-likelihood counts for this much.
_ACOUSTIC_SCALE = 0.13
# The cost of a speaker change in those units, at a pause and within speech.
_CHANGE_COST_AT_PAUSE = 2.0
_CHANGE_COST_IN_SPEECH = 4.5
# The variance of one speaker's mean between segments.
_DRIFT_VARIANCE = 0.15
# Added to the log-odds of different speakers, by cluster count. Most recordings have two speakers. Among many
# speakers, the nearest two are near by chance.
_COUNT_PRIOR_LOG_ODDS = {2: 0.0, 3: -1.8, 4: -0.3}
_MANY_SPEAKERS_LOG_ODDS = 0.3
# A cluster with a smaller proportion of the mean cluster's size is more often laughter or crosstalk than a speaker.
_SMALL_CLUSTER_PROPORTION = 0.2
_SMALL_CLUSTER_PENALTY = 2.0
_MIN_CLUSTER_BLOCKS = 6
# A cluster that never lasts this long is breaths or the silence around utterances.
_MIN_TURN_BLOCKS = 5
# The pair scorer can take a man's and a woman's single utterances for one actor's emotions. Clusters of at most this
# many blocks, which lie this far on opposite sides of `SEX_COLUMN`, are therefore different speakers.
_MAX_UTTERANCE_BLOCKS = 30
_MIN_SEX_MARGIN = 1.5
_OPPOSITE_SEX_LOG_ODDS = 2.0
# Maps the cluster pairs, their features and the labels to each pair's log-odds of being different speakers.
PairScorer = Callable[[ClusterLabels, Float32Array, ClusterLabels], Float32Array]


def diarize(
    head: DiarizationHead,
    thresholds: DecisionThresholds,
    block_embeddings: Float32Array,
    follows_pause: NDArray[np.bool_],
    speaker_count: int | None = None,
) -> ClusterLabels:
    """Return each block's speaker, numbered in order of first appearance.

    A `speaker_count` fixes the number of speakers, unless there is too little speech for so many.
    """
    # Two people at once would form a cluster of their own, so those blocks are labelled afterwards.
    overlap_log_odds = np.convolve(
        np.pad(block_embeddings[:, OVERLAP_COLUMN], 1, "edge"), np.ones(3) / 3, "valid"
    )
    is_single = overlap_log_odds <= max(thresholds.overlap_min_log_odds, np.median(overlap_log_odds))
    single_embeddings = block_embeddings[is_single]

    def score_pairs(pairs: ClusterLabels, features: Float32Array, labels: ClusterLabels) -> Float32Array:
        block_counts = np.bincount(labels)[pairs].min(axis=1)
        log_size_deficit = np.maximum(
            np.log(_SMALL_CLUSTER_PROPORTION * np.bincount(labels).mean() / block_counts), 0
        )
        log_odds = head.pair_scorer(features)[:, 0]
        is_opposite_sex = _detect_opposite_sex_utterances(single_embeddings, labels, pairs)
        log_odds[is_opposite_sex] = log_odds[is_opposite_sex].clip(min=_OPPOSITE_SEX_LOG_ODDS)
        log_odds -= _SMALL_CLUSTER_PENALTY * log_size_deficit
        log_odds += _COUNT_PRIOR_LOG_ODDS.get(int(labels.max()) + 1, _MANY_SPEAKERS_LOG_ODDS)
        is_fragment = (block_counts < _MIN_CLUSTER_BLOCKS) | (
            _find_longest_runs(labels)[pairs].min(axis=1) < _MIN_TURN_BLOCKS
        )
        return np.where(is_fragment, log_odds.clip(max=0) - 5, log_odds)

    follows_gap = follows_pause | np.r_[False, ~is_single[:-1]]
    labels = cluster_blocks(
        single_embeddings,
        follows_gap[is_single],
        head.between_variance,
        score_pairs,
        thresholds,
        speaker_count,
    )
    previous_labels = labels[(np.cumsum(is_single) - 1).clip(0)]
    if is_single.all() or not labels.any():
        return previous_labels
    resegmented = resegment_blocks(
        _centre_features(block_embeddings), follows_pause, head.between_variance, previous_labels
    )
    return _renumber_labels(np.where(is_single, previous_labels, resegmented))


def _detect_opposite_sex_utterances(
    block_embeddings: Float32Array, labels: ClusterLabels, pairs: ClusterLabels
) -> NDArray[np.bool_]:
    """Return whether each of `pairs` is a short cluster of a man's speech and a short cluster of a woman's."""
    means = compute_cluster_means(block_embeddings[:, [SEX_COLUMN]], labels)[0][pairs, 0]
    margins = np.minimum(means.max(axis=1), -means.min(axis=1))
    is_short = np.bincount(labels)[pairs].max(axis=1) <= _MAX_UTTERANCE_BLOCKS
    return np.asarray(is_short & (margins >= _MIN_SEX_MARGIN))


def _find_longest_runs(labels: ClusterLabels) -> NDArray[np.intp]:
    """Return the length of each label's longest run."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    lengths = np.zeros(labels.max() + 1, np.intp)
    np.maximum.at(lengths, labels[starts], np.diff(starts, append=len(labels)))
    return lengths


def _centre_features(block_embeddings: Float32Array) -> Float32Array:
    speaker_features = block_embeddings[:, SPEAKER_COLUMNS]
    return np.asarray(speaker_features - speaker_features.mean(axis=0))


def cluster_blocks(
    block_embeddings: Float32Array,
    follows_pause: NDArray[np.bool_],
    between_variance: Float32Array,
    score_pairs: PairScorer,
    thresholds: DecisionThresholds,
    speaker_count: int | None = None,
) -> ClusterLabels:
    speaker_features = _centre_features(block_embeddings)
    min_cluster_count = speaker_count or 1
    labels = _initialize_clusters(
        speaker_features * np.sqrt(between_variance / (1 + between_variance)),
        follows_pause,
        min_cluster_count,
    )
    while labels.max() > 0:
        new_labels = _renumber_labels(
            resegment_blocks(speaker_features, follows_pause, between_variance, labels)
        )
        if new_labels.max() + 1 >= min_cluster_count:
            labels = new_labels
        if labels.max() < min_cluster_count:
            break
        pairs, features = compute_pair_features(block_embeddings, labels, between_variance)
        log_odds = score_pairs(pairs, features, labels)
        is_separated = log_odds.min() >= thresholds.diarization_min_log_odds and labels.max() < MAX_SPEAKERS
        if speaker_count is None and is_separated:
            break
        first, second = pairs[log_odds.argmin()]
        labels = _renumber_labels(np.where(labels == second, first, labels))
    return labels


def resegment_blocks(
    speaker_features: Float32Array,
    follows_pause: NDArray[np.bool_],
    between_variance: Float32Array,
    labels: ClusterLabels,
) -> ClusterLabels:
    """Return the most probable labels for the current cluster means. `speaker_features` must be centred."""
    means, sizes = compute_cluster_means(speaker_features, labels)
    means *= between_variance / (between_variance + 1 / sizes[:, None] + _DRIFT_VARIANCE)
    scores = _ACOUSTIC_SCALE * (speaker_features @ means.T - (means**2).sum(axis=1) / 2)
    return _decode_viterbi(
        scores.tolist(), np.where(follows_pause, _CHANGE_COST_AT_PAUSE, _CHANGE_COST_IN_SPEECH).tolist()
    )


def _decode_viterbi(scores: list[list[float]], costs: list[float]) -> ClusterLabels:
    """Return the best state sequence. It uses lists, which are faster than arrays of a few numbers."""
    totals = [scores[0]]
    for row, cost in zip(scores[1:], costs[1:], strict=True):
        change_total = max(totals[-1]) - cost
        totals.append(
            [score + max(stay_total, change_total) for score, stay_total in zip(row, totals[-1], strict=True)]
        )
    path = [totals[-1].index(max(totals[-1]))]
    for row, cost in zip(totals[-2::-1], costs[:0:-1], strict=True):
        path.append(path[-1] if row[path[-1]] >= max(row) - cost else row.index(max(row)))
    return np.array(path[::-1])


def _renumber_labels(labels: ClusterLabels) -> ClusterLabels:
    """Return `labels`, numbered from 0 in order of first appearance."""
    _, first_indices, dense_labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices))[dense_labels]


def _initialize_clusters(
    speaker_features: Float32Array, follows_pause: NDArray[np.bool_], min_cluster_count: int
) -> ClusterLabels:
    """Run bisecting k-means on short segments, each time splitting the cluster axis with the most variance."""
    run_indices = np.cumsum(np.r_[False, follows_pause[1:]])
    run_lengths = np.bincount(run_indices)
    offsets = np.arange(len(run_indices)) - np.searchsorted(run_indices, run_indices)
    segment_counts = np.maximum(np.round(run_lengths / (SEGMENT_BLOCKS + 1)), 1).astype(int)
    segment_indices = (np.cumsum(segment_counts) - segment_counts)[run_indices] + offsets * segment_counts[
        run_indices
    ] // run_lengths[run_indices]
    sizes = np.bincount(segment_indices)
    points = l2_normalize(np.add.reduceat(speaker_features, np.cumsum(sizes) - sizes))
    labels = np.zeros(len(points), np.intp)
    cluster_count = min(max(MAX_SPEAKERS + 1, len(points) // 12), _MAX_INITIAL_CLUSTERS, len(points) // 3)
    for _ in range(max(cluster_count, min_cluster_count, 2) - 1):
        centred = points - compute_cluster_means(points, labels)[0][labels]
        eigensystems = [
            np.linalg.eigh((centred[in_cluster].T * sizes[in_cluster]) @ centred[in_cluster])
            for in_cluster in np.arange(labels.max() + 1)[:, None] == labels
        ]
        widest_cluster = int(np.argmax([variances[-1] for variances, _ in eigensystems]))
        in_new_cluster = (labels == widest_cluster) & (centred @ eigensystems[widest_cluster][1][:, -1] > 0)
        labels = _renumber_labels(np.where(in_new_cluster, labels.max() + 1, labels))
        for _ in range(2):
            means = compute_cluster_means(points, labels)[0]
            labels = _renumber_labels((points @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1))
    return labels[segment_indices]
