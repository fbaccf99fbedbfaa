"""Estimates each label's probability from the other clips of its corpus, to find the labels that are wrong.

The model is kernel ridge regression, whose leave-one-out predictions have a closed form. Discriminant analysis of
those predictions then learns which classes are confused, so that a usual confusion ranks below a rare one. Both are
refitted on the labels' posteriors, so that a wrong label does not mislead its neighbours.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.optimize import minimize_scalar

from ser.array_types import Float32Array, Logits
from ser.learning.fitting import standardiser
from ser.learning.labels import MIN_CLIPS_OF_NEW_CLASS
from ser.learning.training_set import Ids
from ser.models.scorers import softmax

# The prior probability that a label is wrong. Within a column, it changes the scores and not their order.
_ERROR_RATE = 0.05
# A fit takes cubic time, so a larger corpus is divided into blocks that are fitted separately.
_MAX_BLOCK_SIZE = 2000
_RIDGE_PENALTY = 0.2
_INTERCEPT_VARIANCE = 0.1
# The mean diagonal of the logits' linear kernel. That of the RBF kernel is 1.
_LOGIT_KERNEL_WEIGHT = 0.03
_SPEAKER_INTERCEPT_VARIANCE = 0.2
_SPEAKER_KERNEL_WEIGHT = 0.5
# The RBF kernel of two orthogonal rows.
_ORTHOGONAL_RBF = math.exp(-1)
_REFIT_COUNT = 2
# A speaker's mean is shrunk towards the corpus's as if it had this many more clips there.
_SPEAKER_PRIOR_COUNT = 2
# Principal axes are whitened from this share of the total variance, plus the variance of this many clips.
_WHITENING_VARIANCE_SHARE = 0.01
_WHITENING_CLIP_COUNT = 2
# A row's predictions sum to about 1, so their covariance is singular without this share of its mean diagonal.
_COVARIANCE_SHRINKAGE = 1e-3
_EPSILON = 1e-6
_MAX_LOGIT_SCALE = 2
_MIN_Z_SCORE = 2.5


def split_into_blocks(speakers: Ids) -> list[Ids]:
    """Return the row indices of equal blocks. Speakers are shuffled, and each one's rows are adjacent."""
    rng = np.random.default_rng(0)
    order = np.lexsort((rng.permutation(len(speakers)), rng.permutation(speakers.max() + 1)[speakers]))
    return np.array_split(order, math.ceil(len(order) / _MAX_BLOCK_SIZE))


def compute_kernels(
    embeddings: np.ndarray, columns: np.ndarray, speakers: Ids, logits: Logits | None = None
) -> list[Float32Array]:
    """Return four kernels of `columns`, for the ways in which labels can depend on the speaker.

    Two are RBF kernels without and with each speaker's mean removed. The second is better for labels that vary within
    a speaker, such as emotion, and useless for the others. The third adds an intercept for each speaker to the
    first, and the fourth adds to the second a function for each speaker, who may express a class in a personal way.
    A pretrained head's `logits` add a linear kernel to each. Their classes need not be the corpus's.
    """
    z_scores = standardiser(embeddings, columns)(embeddings)
    kernels = [_to_rbf_kernel(_whiten_leading_axes(gram)) for gram in _compute_grams(z_scores, speakers)]
    if logits is not None:
        centred_logits = logits - logits.mean(axis=1, keepdims=True)
        logit_grams = _compute_grams(centred_logits - centred_logits.mean(axis=0), speakers)
        for kernel, gram in zip(kernels, logit_grams, strict=True):
            kernel += _LOGIT_KERNEL_WEIGHT / (np.diag(gram).mean() + _EPSILON) * gram
    kernel, centred_kernel = kernels
    is_same_speaker = (speakers[:, None] == speakers).astype(np.float32)
    return [
        *kernels,
        kernel + _SPEAKER_INTERCEPT_VARIANCE * is_same_speaker,
        centred_kernel + _SPEAKER_KERNEL_WEIGHT * is_same_speaker * (centred_kernel - _ORTHOGONAL_RBF),
    ]


def _compute_grams(features: Float32Array, speakers: Ids) -> tuple[Float32Array, Float32Array]:
    """Return the Gram matrix of `features`, without and with each speaker's mean removed."""
    gram = features @ features.T
    return gram, _centre_rows(_centre_rows(gram, speakers).T, speakers)


def _centre_rows(matrix: Float32Array, speakers: Ids) -> Float32Array:
    """Subtract from each row of `matrix` the shrunken mean of its speaker's rows."""
    counts = np.bincount(speakers).astype(np.float32) + _SPEAKER_PRIOR_COUNT
    return matrix - (_sum_rows(matrix, speakers) / counts[:, None])[speakers]


def _sum_rows(matrix: Float32Array, group_ids: Ids) -> Float32Array:
    """Return the sum of each group's rows, shape (group_ids.max() + 1, column_count)."""
    membership = sparse.csr_array((np.ones(len(matrix), np.float32), (group_ids, np.arange(len(matrix)))))
    return np.asarray(membership @ matrix)


def _whiten_leading_axes(gram: Float32Array) -> Float32Array:
    """Map each eigenvalue v of `gram` to v / (v + threshold), so that a few axes do not decide every distance."""
    threshold = (_WHITENING_VARIANCE_SHARE + _WHITENING_CLIP_COUNT / len(gram)) * np.trace(gram) + _EPSILON
    identity = np.eye(len(gram), dtype=np.float32)
    return np.asarray(identity - linalg.inv(identity + gram / threshold, assume_a="pos"))


def _to_rbf_kernel(gram: Float32Array) -> Float32Array:
    norms = np.sqrt(np.abs(np.diag(gram)) + _EPSILON)
    return np.asarray(np.exp(gram / norms / norms[:, None] - 1))


def predict_held_out(
    kernels: Iterable[Float32Array], labels: Ids, duplicate_groups: Sequence[Ids]
) -> Float32Array | None:
    """Return each row's class probabilities from a fit without it and its duplicates, by the best of `kernels`.

    `labels` numbers the classes from 0. The result has shape (row_count, class_count), and is None if the
    predictions are no better than chance.
    """
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    ridge = min(
        (_LeaveOutRidge.from_kernel(kernel, duplicate_groups) for kernel in kernels),
        key=lambda candidate: np.square(candidate.predict(targets) - targets).sum(),
    )
    predictions = ridge.predict(targets)
    if not _is_above_chance(predictions.argmax(axis=1), labels):
        return None
    group_ids = np.arange(len(labels))
    for rows in duplicate_groups:
        group_ids[rows] = rows[0]
    log_likelihoods = np.log(np.where(targets, 1 - _ERROR_RATE, _ERROR_RATE / (targets.shape[1] - 1)))
    logits = _fit_discriminant(predictions, targets, group_ids)
    for _ in range(_REFIT_COUNT):
        posteriors = softmax(logits + log_likelihoods).astype(np.float32)
        # Wrong labels widen the classes, so each row is weighted by the posterior of its label.
        logits = _fit_discriminant(ridge.predict(posteriors), targets * posteriors, group_ids)

    def compute_loss(scale: float) -> float:
        probabilities = (softmax(scale * logits) * targets).sum(axis=1)
        return -float(np.log(sum(_split_likelihood(probabilities, targets.shape[1]))).sum())

    return softmax(float(minimize_scalar(compute_loss, bounds=(0, _MAX_LOGIT_SCALE)).x) * logits)


def compute_error_probabilities(label_probabilities: Float32Array, class_count: int) -> Float32Array:
    """Return the posterior probability that each label is wrong, from its held-out probability."""
    if_wrong, if_right = _split_likelihood(label_probabilities, class_count)
    return if_wrong / (if_wrong + if_right)


def _split_likelihood(probabilities: Float32Array, class_count: int) -> tuple[Float32Array, Float32Array]:
    """Return the probability of observing each label as an error, and as the true class."""
    return _ERROR_RATE * (1 - probabilities) / (class_count - 1), (1 - _ERROR_RATE) * probabilities


@dataclass(frozen=True, eq=False)
class _LeaveOutRidge:
    """Kernel ridge regression that leaves out each row or, for a row in one of `groups`, its group."""

    precision: Float32Array
    groups: Sequence[Ids]

    @classmethod
    def from_kernel(cls, kernel: Float32Array, groups: Sequence[Ids]) -> _LeaveOutRidge:
        covariance = kernel + _INTERCEPT_VARIANCE + _RIDGE_PENALTY * np.eye(len(kernel), dtype=np.float32)
        return cls(linalg.inv(covariance, assume_a="pos"), groups)

    def predict(self, targets: Float32Array) -> Float32Array:
        coefficients = self.precision @ targets
        residuals = coefficients / np.diag(self.precision)[:, None]
        for rows in self.groups:
            residuals[rows] = np.linalg.solve(self.precision[np.ix_(rows, rows)], coefficients[rows])
        return np.asarray(targets - residuals)


def _fit_discriminant(predictions: Float32Array, weights: Float32Array, group_ids: Ids) -> Float32Array:
    """Return each row's class logits from one Gaussian for each class, whose mean leaves out the row's group.

    `weights` is each row's weight in each class. It has the shape of `predictions`: (row_count, class_count).
    """
    row_count, class_count = weights.shape
    # The last column counts the rows.
    terms = weights[:, :, None] * np.column_stack([predictions, np.ones(row_count)])[:, None]
    group_sums = _sum_rows(terms.reshape(row_count, -1), group_ids).reshape(-1, *terms.shape[1:])
    sums = terms.sum(axis=0) - group_sums[group_ids]
    counts = sums[..., -1].clip(0) + _EPSILON
    residuals = predictions[:, None] - sums[..., :-1] / counts[..., None]
    class_residuals = residuals.swapaxes(0, 1)
    scatters = (weights.T[..., None] * class_residuals).mT @ class_residuals
    # Each class's covariance is shrunk towards the pooled one, by the weight of a class of the mean size.
    class_sizes = weights.sum(axis=0)
    covariances = (scatters + scatters.mean(axis=0)) / (class_sizes + class_sizes.mean())[:, None, None]
    mean_variance = np.trace(scatters.sum(axis=0)) / class_sizes.sum() / class_count
    covariances += (_COVARIANCE_SHRINKAGE * mean_variance + _EPSILON) * np.eye(class_count)
    distances = np.vecdot(class_residuals @ np.linalg.inv(covariances), class_residuals).T
    return np.asarray(np.log(counts) - (distances + np.linalg.slogdet(covariances).logabsdet) / 2)


def _is_above_chance(predictions: NDArray[np.intp], labels: Ids) -> bool:
    """Return whether the mean recall of the classes with enough clips significantly exceeds chance."""
    counts = np.bincount(labels)
    is_counted = counts >= MIN_CLIPS_OF_NEW_CLASS
    if is_counted.sum() < 2:
        return False
    recalls = np.bincount(labels, predictions == labels)[is_counted] / counts[is_counted]
    chance = 1 / len(recalls)
    standard_error = chance * math.sqrt(chance * (1 - chance) * (1 / counts[is_counted]).sum())
    return bool(recalls.mean() - chance >= _MIN_Z_SCORE * standard_error)
