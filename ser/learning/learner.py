"""Fits one head's adapter, on a whole training set or with each speaker fold held out."""

import numpy as np

from ser.array_types import Float32Array
from ser.learning.features import TrainingFeatures
from ser.learning.fitting import fit_ridge
from ser.learning.projection import fit_in_domain_weight
from ser.learning.tasks import TaskPredictions, get_task
from ser.learning.training_set import Ids, TrainingSet
from ser.models.emotion_head import pad_logits
from ser.models.heads import Heads
from ser.models.model_file import TaskAdapter


class Learner:
    def __init__(self, pretrained: Heads, features: TrainingFeatures, examples: TrainingSet) -> None:
        self._task = get_task(examples.task)
        self._features = features
        self._examples = examples
        self._projected = features.projected[examples.task]
        self._scores = features.pretrained_scores[examples.task]
        self._base = features.base_keys[examples.task]
        self._logit_scale = 1.0
        base_classes = self._task.get_classes(pretrained)
        self._new_classes = tuple(
            name for name in examples.answers if base_classes and name not in base_classes
        )
        self._classes = base_classes + self._new_classes
        if base_classes:
            self._scores = pad_logits(self._scores, len(self._classes))

    def cross_validate(self, test: TrainingSet, folds: Ids) -> TaskPredictions:
        """Predict each clip of `test` with an adapter that was fitted without the clip's fold.

        `folds` has one entry for each row of the features.
        """
        rows = self._features.find_rows(test)
        train_folds = folds[self._features.find_rows(self._examples)]
        scores = self._scores[rows]
        outputs = np.zeros((len(rows), scores.shape[1] + 1), np.float32)
        for fold in np.unique(folds[rows]):
            if (train_folds != fold).any():
                in_fold = folds[rows] == fold
                coefficients = self._fit_coefficients(self._examples[train_folds != fold])
                outputs[in_fold] = self._projected.features[rows[in_fold]] @ coefficients
        delta = outputs[:, :-1]
        in_domain_weight = outputs[:, -1:].clip(0, 1)
        if test is self._examples and in_domain_weight.any():
            self._logit_scale = self._task.fit_logit_scale(self._classes, scores + delta, test)
        adapted_scores = self._task.apply_adapter(scores, delta, in_domain_weight, self._logit_scale)
        return self._task.predict(self._classes, adapted_scores, test.answers)

    def fit_adapted_head(self) -> TaskAdapter:
        """Fit on the whole training set. The logit scale comes from an earlier `cross_validate` on that set."""
        adapter = self._projected.projection.to_adapter(self._fit_coefficients(self._examples))
        return TaskAdapter(
            self._task.name, self._base, adapter, self._new_classes, self._logit_scale, self._examples.ends
        )

    def _fit_coefficients(self, examples: TrainingSet) -> Float32Array:
        rows = self._features.find_rows(examples)
        task = self._task
        features = self._projected.features[rows]
        delta = fit_ridge(
            features, *task.compute_residuals(self._classes, self._scores[rows], examples), task.penalty
        )
        prior = task.build_prior(self._classes, examples.answers)
        delta[-len(prior) :] += prior
        return np.hstack([delta, fit_in_domain_weight(features, self._projected.background)])
