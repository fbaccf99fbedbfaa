"""Defines, for each head, how its scores become predictions and which regression targets its labels give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ser.array_types import Float32Array
from ser.learning.fitting import compute_class_weights, fit_logit_scale
from ser.learning.projection import EMOTION_SCALES
from ser.learning.reference import ReferenceSet
from ser.learning.training_set import Mask, TrainingSet
from ser.models.detector import LOWER_LOG_ODDS, UPPER_LOG_ODDS
from ser.models.emotion_head import EMOTIONS, NEW_CLASS_LOGIT, VALENCE_AROUSAL, mix_adapted_logits
from ser.models.heads import Heads
from ser.models.model_file import ATTACK_TYPE_BY_TASK
from ser.models.question_head import SCALE_PREFIX, UNSURE, get_question_name
from ser.models.scorers import softmax

Names = tuple[str, ...]
_MARGIN = 6.0  # logits by which the correct class should lead
_PRIOR_STRENGTH = 0.4  # the fraction of the margin that the pretrained head's probabilities supply as a prior
_THRESHOLD_MARGIN = 3.0  # logits by which a clip should lie outside a detector's unsure band
_BALANCING_STRENGTH = 0.75
_VOTE_ONLY_WEIGHT = 0.25  # for a clip without ground truth, because votes are far noisier
_MIN_CLASS_SIZE = 3.0  # a smaller class is weighted as if it had this many clips
_LOGIT_SCALE_BOUNDS = (0.5, 4.0)


@dataclass(frozen=True, eq=False)
class TaskPredictions:
    """`choices` has the shape of a training set's targets. `confidence` is a probability, or a detector's logit."""

    choices: Float32Array
    confidence: Float32Array
    names: np.ndarray

    def __getitem__(self, rows: Mask) -> TaskPredictions:
        return TaskPredictions(self.choices[rows], self.confidence[rows], self.names[rows])


@dataclass(frozen=True)
class LearningTask(ABC):
    """A learning task. `classes` names the score columns of a classification task, and is empty for other tasks."""

    name: str
    title: str
    penalty: ClassVar[float] = 0.4

    @abstractmethod
    def compute_scores(self, heads: Heads, embeddings: Float32Array) -> Float32Array: ...

    @abstractmethod
    def compute_residuals(
        self, classes: Names, scores: Float32Array, examples: TrainingSet
    ) -> tuple[Float32Array, Float32Array]:
        """Return the target to add to each row of `scores`, in addition to the prior, and each row's weight."""

    @abstractmethod
    def predict(self, classes: Names, scores: Float32Array, answers: Names) -> TaskPredictions: ...

    def get_classes(self, heads: Heads) -> Names:
        return ()

    def build_prior(self, classes: Names, answers: Names) -> Float32Array:
        """Return the prior coefficients of a projection's last features."""
        return np.zeros((1, 1), np.float32)

    def build_test_set(self, reference: ReferenceSet) -> TrainingSet | None:
        """Return the reference set's labels for this task, if it has any, with row indices as clip ids."""
        return None

    def apply_adapter(
        self, scores: Float32Array, delta: Float32Array, in_domain_weight: Float32Array, logit_scale: float
    ) -> Float32Array:
        return scores + in_domain_weight * delta

    def fit_logit_scale(self, classes: Names, held_out_scores: Float32Array, examples: TrainingSet) -> float:
        return 1.0

    def compute_score_contributions(
        self, predictions: TaskPredictions, examples: TrainingSet
    ) -> Float32Array:
        """Return each row's contribution to the unweighted accuracy, in percent."""
        weighted_targets = examples.scoring_targets * examples.weights[:, None]
        class_sizes = np.maximum(weighted_targets.sum(axis=0), _MIN_CLASS_SIZE)
        return np.asarray(
            100
            * (predictions.choices * weighted_targets / class_sizes).sum(axis=1)
            / (weighted_targets / class_sizes).sum()
        )


def _build_test_set(task: str, answers: tuple[str, ...], labels: np.ndarray) -> TrainingSet:
    rows = np.flatnonzero(np.isin(labels, answers))
    targets = (labels[rows, None] == np.array(answers)).astype(np.float32)
    return TrainingSet(task, answers, rows, targets, np.ones(len(rows), np.float32), targets.argmax(axis=1))


def _compute_question_scores(task: str, heads: Heads, embeddings: Float32Array) -> Float32Array:
    for head in heads.questions:
        if (head.name, bool(head.scale_range)) == (get_question_name(task), task.startswith(SCALE_PREFIX)):
            return head.compute_scores(embeddings, heads.emotion.logits(embeddings))
    return np.zeros((len(embeddings), 1), np.float32)


class ChoiceTask(LearningTask):
    """Fits every answer's logit from scratch, so that custom and pretrained classes are learnt alike."""

    def compute_scores(self, heads: Heads, embeddings: Float32Array) -> Float32Array:
        return _compute_question_scores(self.name, heads, embeddings)

    def get_classes(self, heads: Heads) -> Names:
        head_answers = (head.answers for head in heads.questions if head.name == get_question_name(self.name))
        return (UNSURE, *next(head_answers, ()))

    def build_prior(self, classes: Names, answers: Names) -> Float32Array:
        prior = np.zeros((len(EMOTION_SCALES) + 1, len(classes)), np.float32)
        prior[-1, np.isin(classes, answers)] = -NEW_CLASS_LOGIT
        return prior

    def compute_residuals(
        self, classes: Names, scores: Float32Array, examples: TrainingSet
    ) -> tuple[Float32Array, Float32Array]:
        # Listeners default to a few answers, above all "neutral", so a vote for one of those is less informative.
        debiased = examples.targets / np.maximum(examples.weights @ examples.targets, _MIN_CLASS_SIZE)
        debiased /= debiased.sum(axis=1, keepdims=True)
        # A class that the labels never name is lowered only where it was wrongly raised.
        delta = -scores.clip(min=0)
        answer_columns = _find_columns(classes, examples.answers)
        delta[:, answer_columns] = _MARGIN * (
            debiased - self._compute_prior_probabilities(scores)[:, answer_columns]
        )
        weights = np.where(examples.ground_truth < 0, _VOTE_ONLY_WEIGHT, 1) * examples.weights
        return delta, compute_class_weights(debiased, weights, _BALANCING_STRENGTH, _MIN_CLASS_SIZE)

    def _compute_prior_probabilities(self, scores: Float32Array) -> Float32Array:
        return np.zeros_like(scores)

    def apply_adapter(
        self, scores: Float32Array, delta: Float32Array, in_domain_weight: Float32Array, logit_scale: float
    ) -> Float32Array:
        return mix_adapted_logits(scores, delta, in_domain_weight, logit_scale)

    def fit_logit_scale(self, classes: Names, held_out_scores: Float32Array, examples: TrainingSet) -> float:
        targets = examples.scoring_targets @ np.equal.outer(examples.answers, classes)
        return fit_logit_scale(held_out_scores, targets * examples.weights[:, None], _LOGIT_SCALE_BOUNDS)

    def predict(self, classes: Names, scores: Float32Array, answers: Names) -> TaskPredictions:
        names = np.array(classes)[scores.argmax(axis=1)]
        choices = (names[:, None] == np.array(answers)).astype(np.float32)
        return TaskPredictions(choices, softmax(scores).max(axis=1), names)


def _find_columns(classes: Names, answers: Names) -> list[int]:
    return [classes.index(name) for name in answers]


class EmotionTask(ChoiceTask):
    def compute_scores(self, heads: Heads, embeddings: Float32Array) -> Float32Array:
        return heads.emotion.compute_logits(embeddings)

    def get_classes(self, heads: Heads) -> Names:
        return heads.emotion.classes

    def build_prior(self, classes: Names, answers: Names) -> Float32Array:
        """Return a prior that replaces each pretrained emotion's logit with a fraction of its probability."""
        prior = super().build_prior(classes, answers)
        for column in _find_columns(classes, tuple(name for name in answers if name in EMOTIONS)):
            rows = [column, len(EMOTIONS) + column]
            prior[rows, column] = np.array([-1, _MARGIN * _PRIOR_STRENGTH]) / EMOTION_SCALES[rows]
            prior[-1, column] = 0
        return prior

    def _compute_prior_probabilities(self, scores: Float32Array) -> Float32Array:
        padding = ((0, 0), (0, scores.shape[1] - len(EMOTIONS)))
        return np.pad(_PRIOR_STRENGTH * softmax(scores[:, : len(EMOTIONS)]), padding)

    def build_test_set(self, reference: ReferenceSet) -> TrainingSet:
        return _build_test_set(
            self.name, tuple(sorted(set(reference.emotion.tolist()) - {""})), reference.emotion
        )


class ScaleTask(LearningTask):
    penalty: ClassVar[float] = 0.2

    def compute_scores(self, heads: Heads, embeddings: Float32Array) -> Float32Array:
        return _compute_question_scores(self.name, heads, embeddings)

    def compute_residuals(
        self, classes: Names, scores: Float32Array, examples: TrainingSet
    ) -> tuple[Float32Array, Float32Array]:
        return examples.targets, examples.weights

    def apply_adapter(
        self, scores: Float32Array, delta: Float32Array, in_domain_weight: Float32Array, logit_scale: float
    ) -> Float32Array:
        return scores + in_domain_weight * (delta.clip(-1, 1) - scores)

    def predict(self, classes: Names, scores: Float32Array, answers: Names) -> TaskPredictions:
        return TaskPredictions(scores, scores[:, 0], scores[:, 0])

    def compute_score_contributions(
        self, predictions: TaskPredictions, examples: TrainingSet
    ) -> Float32Array:
        """Return each row's contribution to 100 minus the mean absolute error, in percent of the scale."""
        closeness = 1 - np.abs(predictions.choices - examples.targets)[:, 0] / 2
        return np.asarray(100 * closeness * examples.weights / examples.weights.sum())


@dataclass(frozen=True)
class RatingTask(ScaleTask):
    axis: int

    def compute_scores(self, heads: Heads, embeddings: Float32Array) -> Float32Array:
        return heads.emotion.predict_valence_arousal(
            heads.emotion.predict_probabilities(embeddings), embeddings
        )[:, [self.axis]]

    def build_test_set(self, reference: ReferenceSet) -> TrainingSet:
        emotion_test_set = _build_test_set(self.name, tuple(VALENCE_AROUSAL), reference.emotion)
        ratings = (
            emotion_test_set.targets @ np.array(list(VALENCE_AROUSAL.values()), np.float32)[:, [self.axis]]
        )
        return replace(
            emotion_test_set,
            answers=(self.name,),
            targets=ratings,
            ground_truth=np.full(len(emotion_test_set), -1),
        )


@dataclass(frozen=True)
class DetectionTask(LearningTask):
    """A binary task, whose positive class is the second of `answers`."""

    answers: tuple[str, str]
    penalty: ClassVar[float] = 0.2

    def compute_scores(self, heads: Heads, embeddings: Float32Array) -> Float32Array:
        return np.asarray(getattr(heads.detector(embeddings), ATTACK_TYPE_BY_TASK[self.name])[:, None])

    def compute_residuals(
        self, classes: Names, scores: Float32Array, examples: TrainingSet
    ) -> tuple[Float32Array, Float32Array]:
        low = LOWER_LOG_ODDS - _THRESHOLD_MARGIN
        high = UPPER_LOG_ODDS + _THRESHOLD_MARGIN
        # A clip that is already beyond its target logit has a residual of 0.
        delta = examples.targets[:, 1:] * (high - scores).clip(min=0)
        delta += examples.targets[:, :1] * (low - scores).clip(max=0)
        return delta, compute_class_weights(
            examples.targets, examples.weights, _BALANCING_STRENGTH, _MIN_CLASS_SIZE
        )

    def predict(self, classes: Names, scores: Float32Array, answers: Names) -> TaskPredictions:
        is_positive = (scores[:, 0] >= UPPER_LOG_ODDS).astype(int)
        return TaskPredictions(
            np.eye(2, dtype=np.float32)[is_positive], scores[:, 0], np.array(answers)[is_positive]
        )

    def build_test_set(self, reference: ReferenceSet) -> TrainingSet:
        # For the disguise head, every clip without a pitch shift is a negative.
        disguised = np.where(reference.origin == "shifted", self.answers[1], self.answers[0])
        return _build_test_set(
            self.name, self.answers, disguised if self.name == "disguise" else reference.origin
        )


LEARNING_TASKS: dict[str, LearningTask] = {
    task.name: task
    for task in (
        EmotionTask("emotion", "Emotion"),
        RatingTask("valence", "Valence", 0),
        RatingTask("arousal", "Arousal", 1),
        DetectionTask("origin", "Synthetic", ("natural", "synthetic")),
        DetectionTask("replay", "Replay", ("natural", "replay")),
        DetectionTask("disguise", "Disguise", ("none", "disguised")),
    )
}


def get_task(name: str) -> LearningTask:
    """Return the built-in task `name`, or a task for a user's question."""
    return LEARNING_TASKS.get(name) or (ScaleTask if name.startswith(SCALE_PREFIX) else ChoiceTask)(
        name, get_question_name(name)
    )
