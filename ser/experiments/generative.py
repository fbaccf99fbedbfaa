"""Fits one generative model of the frames per class, and predicts the class with the highest likelihood."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from ser.experiments.segments import MAX_SEGMENT_SAMPLES, split_segments
from ser.features.frames import HOP_LENGTH

_MAX_FRAMES = 40_000
_MAX_SEGMENT_FRAMES = MAX_SEGMENT_SAMPLES // HOP_LENGTH


class ModelPerClass(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Takes an object array of clips of shape (frame_count, value_count). Frames overlap, so every other is used."""

    def __init__(self, size: int, random_state: int = 0) -> None:
        self.size = size
        self.random_state = random_state

    def _fit_class_model(self, clips: Sequence[np.ndarray]) -> BaseEstimator:
        raise NotImplementedError

    def _compute_log_likelihoods(self, model: BaseEstimator, clips: Sequence[np.ndarray]) -> np.ndarray:
        raise NotImplementedError

    def _scale_frames(self, clips: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [(clip[::2] - self.scaler_.mean_) / self.scaler_.scale_ for clip in clips]

    def fit(self, clips: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_ = np.unique(labels)
        self.scaler_ = StandardScaler().fit(np.concatenate([clip[::7] for clip in clips], dtype=float))
        rng = np.random.default_rng(self.random_state)
        self.models_ = []
        for label in self.classes_:
            # Sampling whole clips would spend the frame limit on one or two long ones.
            segments = [
                segment
                for clip in clips[labels == label]
                for segment in split_segments(clip, _MAX_SEGMENT_FRAMES)
            ]
            rng.shuffle(segments)
            segment_count = np.searchsorted(np.cumsum([len(clip) // 2 for clip in segments]), _MAX_FRAMES) + 1
            self.models_.append(self._fit_class_model(self._scale_frames(segments[:segment_count])))
        return self

    def transform(self, clips: np.ndarray) -> np.ndarray:
        """Return the log-likelihood per frame under each class, minus the clip's mean over the classes."""
        scaled = self._scale_frames(clips)
        totals = np.column_stack([self._compute_log_likelihoods(model, scaled) for model in self.models_])
        return (totals - totals.mean(axis=1, keepdims=True)) / [[len(clip)] for clip in scaled]

    def fit_transform(self, clips: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Fit, and return out-of-fold scores, because a model's likelihood is inflated on its training clips."""
        self.fit(clips, labels)
        if np.unique(labels, return_counts=True)[1].min() < 2:
            return self.transform(clips)
        scores = np.empty((len(clips), len(self.classes_)))
        for train, test in StratifiedKFold(2).split(clips, labels):
            scores[test] = clone(self).fit(clips[train], labels[train]).transform(clips[test])
        return scores

    def decision_function(self, clips: np.ndarray) -> np.ndarray:
        return self.transform(clips)

    def predict(self, clips: np.ndarray) -> np.ndarray:
        return self.classes_[self.transform(clips).argmax(axis=1)]


class GmmPerClass(ModelPerClass):
    """Models each class with a mixture of `size` diagonal Gaussians."""

    def _fit_class_model(self, clips: Sequence[np.ndarray]) -> GaussianMixture:
        frames = np.concatenate(clips, dtype=np.float32)
        options = {
            "tol": 0.02,
            "reg_covar": 1e-3,
            "init_params": "k-means++",
            "random_state": self.random_state,
        }
        return GaussianMixture(min(self.size, len(frames)), covariance_type="diag", **options).fit(frames)

    def _compute_log_likelihoods(self, model: GaussianMixture, clips: Sequence[np.ndarray]) -> np.ndarray:
        starts = np.cumsum([0, *map(len, clips[:-1])])
        return np.add.reduceat(model.score_samples(np.concatenate(clips, dtype=np.float32)), starts)
