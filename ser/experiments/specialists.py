"""Class-specific classifiers, each of which solves one binary problem with the best model and features for it."""

from typing import Self

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

_INNER_FOLDS = 3


def _build_candidates(feature_count: int) -> list[BaseEstimator]:
    svm = SVC(class_weight="balanced")
    best_third = SelectPercentile(percentile=max(33, 100 // feature_count))
    return [LogisticRegression(alpha=10, class_weight="balanced"), svm, make_pipeline(best_third, svm)]


class Specialist:
    """The binary classifier with the highest cross-validated AUC, with its scores calibrated to log-odds.

    The inner folds are not shuffled: clips are sorted by speaker, so the folds are mostly speaker-disjoint.
    """

    def __init__(self, features: np.ndarray, is_positive: np.ndarray) -> None:
        candidates = _build_candidates(features.shape[1])
        if min(is_positive.sum(), (~is_positive).sum()) < _INNER_FOLDS:
            candidate_scores = [candidates[0].fit(features, is_positive).decision_function(features)]
        else:
            options = {"cv": _INNER_FOLDS, "method": "decision_function"}
            candidate_scores = [
                cross_val_predict(model, features, is_positive, **options) for model in candidates
            ]
        aucs = [roc_auc_score(is_positive, scores) for scores in candidate_scores]
        best = int(np.argmax(aucs))
        self.auc = aucs[best]
        self._model = candidates[best].fit(features, is_positive)
        self._calibrator = LogisticRegression(alpha=0.01, class_weight="balanced").fit(
            candidate_scores[best][:, None], is_positive
        )

    def predict_log_odds(self, features: np.ndarray) -> np.ndarray:
        return self._calibrator.decision_function(self._model.decision_function(features)[:, None])


class ParallelSpecialists(ClassifierMixin, BaseEstimator):
    """Scores a clip with every class's specialist, and predicts the class with the highest log-odds."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_ = np.unique(labels)
        self.specialists_ = [Specialist(features, labels == label) for label in self.classes_]
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return softmax(
            np.column_stack([specialist.predict_log_odds(features) for specialist in self.specialists_]),
            axis=1,
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]


class CascadedSpecialists(ClassifierMixin, BaseEstimator):
    """A cascade of specialists in order of decreasing AUC. Each is trained on the classes that remain."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        parallel = ParallelSpecialists().fit(features, labels)
        self.classes_ = parallel.classes_
        self.order_ = self.classes_[
            np.argsort([-specialist.auc for specialist in parallel.specialists_], kind="stable")
        ]
        self.specialists_ = []
        for index, label in enumerate(self.order_[:-1]):
            remaining = np.isin(labels, self.order_[index:])
            self.specialists_.append(Specialist(features[remaining], labels[remaining] == label))
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        # The threshold reflects a uniform prior over the remaining classes.
        accepted = [
            specialist.predict_log_odds(features) > np.log(len(self.specialists_) - index)
            for index, specialist in enumerate(self.specialists_)
        ]
        return np.select(accepted, list(self.order_[:-1]), self.order_[-1])


class HierarchicalSpecialists(ClassifierMixin, BaseEstimator):
    """Clusters the class means into a binary tree, with a specialist at each internal node."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        means = [features[labels == label].mean(axis=0) for label in self.classes_]
        self.root_, nodes = to_tree(linkage(means, "ward"), rd=True)
        self.specialists_ = {}
        for node in nodes[len(means) :]:
            in_subtree = np.isin(codes, node.pre_order())
            self.specialists_[node.id] = Specialist(
                features[in_subtree], np.isin(codes[in_subtree], node.left.pre_order())
            )
        return self

    def _predict_subtree(self, node: ClusterNode, features: np.ndarray) -> np.ndarray:
        if node.is_leaf():
            return np.full(len(features), self.classes_[node.id])
        left = self.specialists_[node.id].predict_log_odds(features) > np.log(
            node.right.count / node.left.count
        )
        return np.where(
            left, self._predict_subtree(node.left, features), self._predict_subtree(node.right, features)
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self._predict_subtree(self.root_, features)
