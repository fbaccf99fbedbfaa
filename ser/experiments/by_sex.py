"""The gender-driven system, which predicts sex from pitch and then applies one classifier per sex."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.tree import DecisionTreeClassifier

_DEFAULT_BOUNDARY_HZ = 180.0


class PerSexClassifier(ClassifierMixin, BaseEstimator):
    """Takes records with `pitch` and, for training, `sex`.

    A training clip without `sex` is assigned by its pitch.
    """

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, clips: np.ndarray, labels: np.ndarray) -> Self:
        pitch_hz = clips["pitch"][:, 0]
        has_sex = np.isin(clips["sex"], ["f", "m"])
        usable = has_sex & ~np.isnan(pitch_hz)
        self.boundary_hz_ = _DEFAULT_BOUNDARY_HZ
        if len(set(clips["sex"][usable])) == 2:
            stump = DecisionTreeClassifier(max_depth=1, class_weight="balanced")
            self.boundary_hz_ = stump.fit(pitch_hz[usable, None], clips["sex"][usable]).tree_.threshold[0]
        female = np.where(has_sex, clips["sex"] == "f", self._predict_female(clips))
        self.classes_ = np.unique(labels)
        self.estimators_ = {}
        for is_female in (False, True):
            # If the clips of one sex have fewer than two classes, its classifier is trained on all clips.
            rows = female == is_female if len(set(labels[female == is_female])) > 1 else slice(None)
            self.estimators_[is_female] = clone(self.estimator).fit(clips[rows], labels[rows])
        return self

    def _predict_female(self, clips: np.ndarray) -> np.ndarray:
        return clips["pitch"][:, 0] > self.boundary_hz_

    def predict(self, clips: np.ndarray) -> np.ndarray:
        female = self._predict_female(clips)
        predictions = np.empty(len(clips), self.classes_.dtype)
        for is_female in set(female):
            predictions[female == is_female] = self.estimators_[is_female].predict(clips[female == is_female])
        return predictions
