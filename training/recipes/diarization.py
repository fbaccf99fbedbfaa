"""The diarization head: discriminant axes for blocks, and a classifier of cluster pairs from simulated calls."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression, Ridge

from ser.analysis.diarization import cluster_blocks
from ser.array_types import Float32Array
from ser.learning.fitting import compute_balanced_weights, compute_principal_axes, standardiser
from ser.models.diarization_head import (
    INVARIANT_COLUMNS,
    SEGMENT_BLOCKS,
    SPEAKER_COLUMNS,
    ClusterLabels,
    DiarizationHead,
    compute_cluster_means,
    compute_pair_features,
)
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Linear, Scorer, Standardizer
from ser.models.thresholds import DecisionThresholds
from training.cache import cached
from training.data import speaker_groups
from training.data.corpora import FOLD_COUNT
from training.recipes.discriminants import compute_group_means, compute_scatter, fit_discriminant_axes
from training.recipes.networks import fit_network

_SPEAKER_COLUMN_COUNT = len(PRETRAINED_LAYOUT.get_columns("diarization_speaker"))
_AXIS_COUNT = 600
_SHRINKAGE = 0.2
_OVERLAP_PENALTY = 5000
_AROUSAL = {"angry": 1, "happy": 1, "fearful": 1, "surprised": 1, "sad": -0.5, "bored": -0.5}
_EMOTION_TARGETS = ("neutral", "sad", "angry", "happy", "fearful")
_CALL_COUNTS = {
    "calm": 300,
    "actor": 1200,
    "short": 400,
    "two": 500,
    "two calm": 1300,
    "aside": 200,
    "three": 300,
    "short two": 200,
    "short two calm": 400,
    "many calm": 140,
}


def _fit_discriminants(table: pd.DataFrame, z: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Return the axes for `SPEAKER_COLUMNS` and `INVARIANT_COLUMNS`, and the former's between-speaker variance."""
    speaker_keys = [table.group, table.speaker]
    group_means = compute_group_means(z, table.group)
    speaker_means = compute_group_means(z, *speaker_keys)
    emotion_means = compute_group_means(z, *speaker_keys, table.emotion)
    weights = compute_balanced_weights(*speaker_keys, strength=0.7)
    weights *= compute_balanced_weights(table.corpus, strength=0.3)
    within = compute_scatter(z - speaker_means, weights)
    between = compute_scatter(speaker_means - group_means, weights)
    emotions = compute_scatter(emotion_means - speaker_means, weights * (table.emotion != "").to_numpy())

    def fit_axes(columns: slice, emotion_weight: float) -> tuple[Float32Array, Float32Array]:
        axes = fit_discriminant_axes(between, within + emotion_weight * emotions, columns, _SHRINKAGE)
        axes /= np.sqrt(np.diag(axes.T @ within @ axes))
        return axes, np.diag(axes.T @ between @ axes).astype(np.float32)

    speaker_axes, between_variance = fit_axes(SPEAKER_COLUMNS, 0.5)
    invariant_axes, invariant_variance = fit_axes(INVARIANT_COLUMNS, 5)
    invariant_axes *= np.sqrt(invariant_variance / (invariant_variance + 0.3))
    return np.hstack([speaker_axes, invariant_axes]), between_variance


def _fit_overlap(mixtures: pd.DataFrame, inputs: Standardizer) -> tuple[Float32Array, Float32Array]:
    """Return the coefficients and the intercept of the log-odds that two people speak in a block."""
    z = inputs(np.concatenate(mixtures.blocks.tolist()))
    axes, _ = compute_principal_axes(z, _AXIS_COUNT)
    regression = LogisticRegression(alpha=_OVERLAP_PENALTY, max_iter=300).fit(
        z @ axes, np.concatenate(mixtures.overlap.tolist()) > 1 / 2
    )
    return axes @ regression.coef_.T, regression.intercept_


@cached
def fit_projection(data_directory: Path, *folds: int) -> tuple[Linear, Float32Array]:
    """Fit the block projection on the means of segments of about 1 s, with `folds` held out."""
    clips = speaker_groups.encode_speaker_clips(data_directory).query("fold not in @folds")
    parts = [np.array_split(blocks, max(round(len(blocks) / SEGMENT_BLOCKS), 1)) for blocks in clips.blocks]
    segments = np.array(
        [part.mean(axis=0, dtype=np.float32) for clip_segments in parts for part in clip_segments]
    )
    table = (
        clips.drop(columns="blocks").iloc[np.repeat(range(len(clips)), list(map(len, parts)))].reset_index()
    )
    inputs = standardiser(segments, np.arange(segments.shape[1], dtype=np.int32))
    speaker_features, emotion_features = np.hsplit(inputs(segments), [_SPEAKER_COLUMN_COUNT])
    principal, _ = compute_principal_axes(speaker_features, _AXIS_COUNT)
    axes, between_variance = _fit_discriminants(table, speaker_features @ principal)
    emotion = table.emotion.replace({"": "neutral", "calm": "neutral"})
    emotion_targets = np.column_stack(
        [emotion.map(_AROUSAL).fillna(0), *(emotion == name for name in _EMOTION_TARGETS)]
    )
    ridge = Ridge(5000).fit(emotion_features, emotion_targets.astype(np.float32))
    overlap_weights, overlap_bias = _fit_overlap(
        speaker_groups.encode_mixtures(data_directory).query("fold not in @folds"), inputs
    )
    weights = np.hstack([block_diag(principal @ axes, ridge.coef_.T), overlap_weights]).astype(np.float16)
    bias = np.r_[np.zeros(axes.shape[1]), ridge.intercept_, overlap_bias].astype(np.float32)
    return Linear(inputs, weights, bias), between_variance


def _collect_cluster_pairs(
    speaker_embeddings: Float32Array,
    pauses: np.ndarray,
    true_speakers: ClusterLabels,
    between_variance: Float32Array,
) -> np.ndarray:
    """Return a row per cluster pair seen during oracle clustering: features, a different-speaker flag and a weight."""
    rows = [
        np.zeros(
            (0, compute_pair_features(speaker_embeddings[:2], np.arange(2), between_variance)[1].shape[1] + 2)
        )
    ]
    one_hot_speakers = np.eye(true_speakers.max() + 1, dtype=np.float32)[true_speakers]

    def score_pairs(pairs: ClusterLabels, features: Float32Array, labels: ClusterLabels) -> Float32Array:
        majority_speakers = compute_cluster_means(one_hot_speakers, labels)[0].argmax(axis=1)[pairs]
        different = majority_speakers[:, 0] != majority_speakers[:, 1]
        # The last merges determine the speaker count, so they have the largest weights.
        rows.append(np.column_stack([features, different, np.full(len(pairs), 1 / len(pairs))]))
        return 100 * different + features[:, 3] - 50

    cluster_blocks(speaker_embeddings, pauses, between_variance, score_pairs, DecisionThresholds())
    return np.concatenate(rows)


@cached
def _collect_held_out_pairs(data_directory: Path, fold: int) -> np.ndarray:
    project, between_variance = fit_projection(data_directory, fold)
    clips = speaker_groups.encode_speaker_clips(data_directory).query("fold == @fold")
    calls = speaker_groups.simulate_calls(
        clips.assign(blocks=clips.blocks.map(project)), _CALL_COUNTS, seed=fold
    )
    return np.concatenate([_collect_cluster_pairs(*call, between_variance) for call in calls])


@cached
def build_head(data_directory: Path, *folds: int) -> DiarizationHead:
    """Fit the diarization head with `folds` held out."""
    rows = np.concatenate(
        [_collect_held_out_pairs(data_directory, fold) for fold in range(FOLD_COUNT) if fold not in folds]
    )
    features = rows[:, :-2]
    different = rows[:, -2]
    weights = rows[:, -1]
    columns = np.arange(features.shape[1], dtype=np.int32)
    network = fit_network(features, columns, different, weights, hidden=64, steps=1500, noise=0.1, decay=0.3)
    return DiarizationHead(*fit_projection(data_directory, *folds), Scorer((), (network,)))
