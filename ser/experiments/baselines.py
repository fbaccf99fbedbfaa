"""A linear head on Earmark's encoder and the disguise paper's detector, as scikit-learn estimators."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from ser.experiments.mfcc_svm import SvmPerShift
from ser.learning.fitting import (
    compute_balanced_weights,
    compute_principal_axes,
    fit_ridge_with_intercept,
    whiten_axes,
)

_PROSODY_SIZE = 39
_PROSODY_SCALE = 3
_AXIS_COUNT = 1200
_MAX_PCA_CLIPS = 2000
_WHITENING_STRENGTH = 0.3
_PENALTY = 2.0


class EncoderHead(ClassifierMixin, BaseEstimator):
    """Ridge regression on partly whitened principal components of the encoder's z-scores, with prosody scaled up."""

    def _scale_prosody(self, z: np.ndarray) -> np.ndarray:
        z = z.clip(-6, 6)
        z[:, -_PROSODY_SIZE:] *= _PROSODY_SCALE
        return z

    def fit(self, z: np.ndarray, labels: np.ndarray) -> Self:
        z = self._scale_prosody(z)
        self.classes_ = np.unique(labels)
        axes = whiten_axes(
            *compute_principal_axes(z[:: 1 + len(z) // _MAX_PCA_CLIPS], _AXIS_COUNT), _WHITENING_STRENGTH
        )
        targets = np.where(np.equal.outer(labels, self.classes_), 1, -1)
        coefficients, self.intercept_ = fit_ridge_with_intercept(
            z @ axes, targets, compute_balanced_weights(labels), _PENALTY
        )
        self.coef_ = axes @ coefficients
        return self

    def _compute_scores(self, z: np.ndarray) -> np.ndarray:
        return self._scale_prosody(z) @ self.coef_ + self.intercept_

    def decision_function(self, z: np.ndarray) -> np.ndarray:
        return self._compute_scores(z)[:, 1] if len(self.classes_) == 2 else self._compute_scores(z)

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self.classes_[self._compute_scores(z).argmax(axis=1)]


class SvmPerDisguise(ClassifierMixin, BaseEstimator):
    """Takes records with `vector` and, for training, the `kind` of each disguise. Label 0 is a natural voice."""

    def fit(self, clips: np.ndarray, labels: np.ndarray) -> Self:
        kinds = np.unique(clips["kind"], return_inverse=True)[1] + 1
        self.classes_ = np.unique(labels)
        self.detector_ = SvmPerShift().fit(np.nan_to_num(clips["vector"]), kinds * (labels != 0))
        return self

    def decision_function(self, clips: np.ndarray) -> np.ndarray:
        return self.detector_.decision_function(np.nan_to_num(clips["vector"]))

    def predict(self, clips: np.ndarray) -> np.ndarray:
        return self.classes_[(self.decision_function(clips) > 0).astype(int)]
