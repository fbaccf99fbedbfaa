"""Fits one head's adapter, cross-validates it and runs the acceptance checks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ser.learning import acceptance_checks
from ser.learning.features import TrainingFeatures
from ser.learning.learner import Learner
from ser.learning.reference import ReferenceSet
from ser.learning.scorecard import build_scorecard, compute_score
from ser.learning.speakers import assign_folds
from ser.learning.tasks import DetectionTask, EmotionTask, get_task
from ser.learning.training_set import TrainingSet
from ser.models.heads import Heads
from ser.models.model_file import TaskAdapter
from ser.models.question_head import EvaluationRecord, get_question_name

_CURVE_FRACTIONS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_MIN_VOTE_AGREEMENT_Z = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class HeadEvaluation:
    """The result for one head. `no_signal` means that it learnt nothing, as opposed to too little."""

    adapted_head: TaskAdapter
    examples: TrainingSet
    rejection_reason: str | None
    no_signal: bool
    scorecard: dict[str, Any]

    @property
    def gain_summary(self) -> str:
        """The held-out accuracy before and after retraining, as a phrase."""
        test_data = (
            "unseen speakers"
            if self.scorecard["held_out"] == "speakers"
            else "held-out takes of the same voices"
        )
        before = f"from {self.scorecard['before']:.0f} % to " if self.scorecard["before"] else ""
        return f"{before}{self.scorecard['after']:.0f} % on {test_data}."


@dataclass(frozen=True, eq=False)
class Evaluator:
    pretrained: Heads
    active: Heads
    reference: ReferenceSet
    features: TrainingFeatures
    metadata: pd.DataFrame  # indexed by clip id
    with_curves: bool = True

    def evaluate(
        self, examples: TrainingSet, previous_examples: TrainingSet | None, *, replacing: bool = False
    ) -> HeadEvaluation:
        """Fit an adapter on `examples` and compare it with the active head.

        `previous_examples` is the active head's training set. It may share speakers with `examples`, so the
        active head is also refitted without each fold. With `replacing`, the candidate need not improve on the
        active head, but must not regress.
        """
        task = get_task(examples.task)
        features = self.features
        suspicious = self._flag_suspicious_votes(examples)
        if suspicious.any() and not suspicious.all():
            examples = examples[~suspicious]
        rows = features.find_rows(examples)
        speaker_count = len(np.unique(features.groups[rows]))
        split_unit = "speakers" if speaker_count >= acceptance_checks.MIN_SPEAKERS else "takes"
        all_groups = features.groups if split_unit == "speakers" else features.duplicate_groups
        groups = all_groups[rows]
        folds = np.full(len(all_groups), -1)
        folds[np.isin(all_groups, groups)] = assign_folds(all_groups[np.isin(all_groups, groups)])

        learner = Learner(self.pretrained, features, examples)
        after = learner.cross_validate(examples, folds)
        if previous_examples is None:
            before = task.predict(
                task.get_classes(self.active), features.active_scores[examples.task][rows], examples.answers
            )
        else:
            before = Learner(self.pretrained, features, previous_examples).cross_validate(examples, folds)
        metadata = self.metadata.loc[examples.clip_ids]
        test_result = EvaluationRecord(
            tuple(sorted(set(metadata.Corpus))),
            len(examples),
            speaker_count,
            split_unit,
            compute_score(after, examples),
            features.count_speaker_ids(rows),
        )
        adapted_head = replace(learner.fit_adapted_head(), test_records=(test_result,))
        heads = adapted_head.apply_to(self.pretrained)
        is_first_adapter = (
            previous_examples is None and isinstance(task, EmotionTask) and not self.active.emotion.adapters
        )
        no_signal_reason = (
            acceptance_checks.check_sample_size(examples, groups)
            or ("The votes bear no likeness to what the shipped model hears." if suspicious.all() else None)
            or acceptance_checks.check_significance(examples, after)
        )
        reference = self.reference
        swap_error = None
        if isinstance(task, EmotionTask):
            reference = acceptance_checks.exclude_in_domain_corpora(reference, heads.emotion)
            swap_error = acceptance_checks.check_swapped_labels(
                features.pretrained_scores[task.name][rows], examples
            )
        rejection_reason = (
            no_signal_reason
            or swap_error
            or (
                None
                if replacing
                else acceptance_checks.check_improvement(
                    examples, groups, before, after, is_first_adapter=is_first_adapter
                )
            )
            or acceptance_checks.check_held_out_regression(examples, before, after)
            or acceptance_checks.check_reference_regression(
                examples.task, reference, self.pretrained, self.active, heads
            )
        )
        card = build_scorecard(examples, before, after, metadata) | {
            "clips": len(examples),
            "speakers": speaker_count,
            "held_out": split_unit,
            "doubted": int(suspicious.sum()),
            "refusal": rejection_reason,
            "curve": [
                *self._compute_learning_curve(examples, folds),
                [len(examples), compute_score(after, examples)],
            ],
        }
        return HeadEvaluation(adapted_head, examples, rejection_reason, bool(no_signal_reason), card)

    def _flag_suspicious_votes(self, examples: TrainingSet) -> np.ndarray:
        """Return a mask of the vote-only clips, if their votes do not correlate with the pretrained head.

        Consistently wrong votes would pass every held-out test, because the held-out clips have the same errors.
        """
        task = get_task(examples.task)
        voted = examples.ground_truth < 0
        if voted.sum() < acceptance_checks.MIN_CLIPS or get_question_name(task.name):
            return np.zeros_like(voted)
        scores = self.features.pretrained_scores[examples.task][self.features.find_rows(examples)[voted]]
        if isinstance(task, DetectionTask):
            scores = np.hstack([-scores, scores])
        elif isinstance(task, EmotionTask):
            classes = self.pretrained.emotion.classes
            if len(set(examples.answers) & set(classes)) < 2:
                return np.zeros_like(voted)
            scores = (scores - scores.mean(axis=1, keepdims=True)) @ np.equal.outer(classes, examples.answers)
        return voted & (
            acceptance_checks.compute_agreement_z(scores, examples[voted]) < _MIN_VOTE_AGREEMENT_Z
        )

    def _compute_learning_curve(self, examples: TrainingSet, folds: np.ndarray) -> list[list[float]]:
        """Return [training clip count, held-out score] pairs, starting with the pretrained head at 0 clips."""
        task = get_task(examples.task)
        scores = self.features.pretrained_scores[examples.task][self.features.find_rows(examples)]
        points: list[list[float]] = [
            [
                0,
                compute_score(
                    task.predict(task.get_classes(self.pretrained), scores, examples.answers), examples
                ),
            ]
        ]
        order = np.random.default_rng(0).permutation(len(examples))
        for fraction in _CURVE_FRACTIONS:
            count = round(fraction * len(examples))
            if self.with_curves and count >= acceptance_checks.MIN_CLIPS:
                learner = Learner(self.pretrained, self.features, examples[order < count])
                points.append([count, compute_score(learner.cross_validate(examples, folds), examples)])
        return points
