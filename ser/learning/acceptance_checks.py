"""The acceptance checks for a retrained head. Each check returns the reason for rejection, or None."""

from itertools import combinations

import numpy as np
from scipy.special import ndtr

from ser.array_types import Float32Array
from ser.learning.reference import ReferenceSet
from ser.learning.tasks import DetectionTask, EmotionTask, TaskPredictions, get_task
from ser.learning.training_set import Ids, TrainingSet
from ser.models.emotion_head import EMOTIONS, EmotionHead
from ser.models.heads import Heads

# Increment when a check changes, so that label sets that were rejected before are evaluated again.
CHECKS_VERSION = 2
MIN_SPEAKERS = 3
MIN_CLIPS = 24
MAX_FORGETTING_POINTS = 3.0  # points
_MIN_GAIN = 1.0  # points
_MIN_GAIN_TO_LOSS_RATIO = 4.0
# The prior for the fraction of errors that a head's first valid labels remove: a conservative mean, and its deviation.
_ERROR_REDUCTION_PRIOR = (0.25, 0.2)
_REFERENCE_NAME = "the reference voices (speakers from other corpora, who stand for everyone else)"
# In standard errors. Shuffled labels reach it about once in 4,000 trials, and must then pass the other checks.
_SIGNIFICANCE_Z_THRESHOLD = 3.5
# From this mean weight, the adapter outweighs the pretrained head on a corpus.
_IN_DOMAIN_THRESHOLD = 0.5
# In a large store, even a negligible reversal is significant.
_REVERSED_AUC_THRESHOLD = 1 / 3


def compute_agreement_z(choices: Float32Array, examples: TrainingSet) -> float:
    """Return the z-score of the agreement between `choices` and the labels, relative to shuffled labels."""
    centred_choices, centred_targets = (
        x - np.average(x, axis=0, weights=examples.weights) for x in (choices, examples.scoring_targets)
    )
    covariances = examples.weights * (centred_choices * centred_targets).sum(axis=1)
    return float(covariances.sum() / np.sqrt(np.square(covariances).sum() + 1e-6))


def check_sample_size(examples: TrainingSet, groups: Ids) -> str | None:
    group_count = len(np.unique(groups))
    count = len(examples) if group_count >= MIN_SPEAKERS else group_count
    if count < MIN_CLIPS:
        return f"To test it takes {MIN_CLIPS} labelled clips that are not copies. There are {count}."
    return None


def check_improvement(
    examples: TrainingSet,
    groups: Ids,
    active: TaskPredictions,
    candidate: TaskPredictions,
    *,
    is_first_adapter: bool = False,
) -> str | None:
    """Reject `candidate` unless its expected gain over `active` far exceeds its expected loss.

    The standard error is the larger of the estimates over `groups` and over clips. Few clips give a noisy
    estimate, so with `is_first_adapter` the gain is shrunk towards a prior for a head's first labels.
    """
    task = get_task(examples.task)
    before = task.compute_score_contributions(active, examples)
    gains = task.compute_score_contributions(candidate, examples) - before
    group_gains = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    gain = gains.sum()
    error = max(group_gains.std(ddof=1) * np.sqrt(len(group_gains)), np.linalg.norm(gains), 1e-3)
    gain_text = f"{gain:+.1f} points on held-out clips, give or take {error:.1f}"
    if is_first_adapter:
        prior_mean, prior_deviation = np.multiply(_ERROR_REDUCTION_PRIOR, 100 - before.sum())
        data_weight = prior_deviation**2 / (prior_deviation**2 + error**2)
        gain = prior_mean + data_weight * (gain - prior_mean)
        error = error * np.sqrt(data_weight)
    if gain < _MIN_GAIN:
        return f"It is not better by a point ({gain_text})."
    expected_loss = error * np.exp(-((gain / error) ** 2) / 2) / np.sqrt(2 * np.pi) - gain * ndtr(
        -gain / error
    )
    if gain + expected_loss < _MIN_GAIN_TO_LOSS_RATIO * expected_loss:
        return f"Its gain could as well be a loss ({gain_text})."
    return None


def check_significance(examples: TrainingSet, candidate: TaskPredictions) -> str | None:
    if compute_agreement_z(candidate.choices, examples) < _SIGNIFICANCE_Z_THRESHOLD:
        return "On held-out clips it follows the labels no better than luck could."
    return None


def check_held_out_regression(
    examples: TrainingSet, active: TaskPredictions, candidate: TaskPredictions
) -> str | None:
    """Reject `candidate` if it is less accurate on clips with ground truth, or has more false positives."""
    task = get_task(examples.task)
    has_ground_truth = examples.ground_truth >= 0
    if has_ground_truth.sum() >= MIN_CLIPS:
        before, after = (
            task.compute_score_contributions(predictions[has_ground_truth], examples[has_ground_truth])
            for predictions in (active, candidate)
        )
        accuracy_drop = (before - after).sum()
        if accuracy_drop > max(_MIN_GAIN, np.linalg.norm(before - after)):
            return f"It is {accuracy_drop:.1f} points worse on the clips whose answer is known."
    return _check_false_positives(examples, active, candidate, "the held-out clips")


def check_swapped_labels(logits: Float32Array, examples: TrainingSet) -> str | None:
    """Reject ground-truth labels if the pretrained head ranks the clips of two of its emotions in reverse.

    Held-out accuracy cannot detect a consistent swap, because the held-out clips have it too. `logits` is the
    pretrained emotion head's output, shape (len(examples), len(EMOTIONS)).
    """
    masks = {name: examples.ground_truth == index for index, name in enumerate(examples.answers)}
    names = [name for name, mask in masks.items() if name in EMOTIONS and mask.any()]
    for first, second in combinations(names, 2):
        # Ranks ignore a constant offset, such as a microphone's bias towards one emotion.
        margins = logits[:, EMOTIONS.index(first)] - logits[:, EMOTIONS.index(second)]
        positives = margins[masks[first]]
        negatives = np.sort(margins[masks[second]])
        ranks = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
        auc = ranks.mean() / (2 * len(negatives))
        if auc > _REVERSED_AUC_THRESHOLD:
            continue
        # scipy.stats takes a second to import, and correct labels do not need it.
        from scipy.stats import mannwhitneyu

        if mannwhitneyu(positives, negatives, alternative="less").pvalue < ndtr(-_SIGNIFICANCE_Z_THRESHOLD):
            return (
                f"The labels “{first}” and “{second}” seem to be swapped or mixed up: the shipped model ranks "
                f"{1 - auc:.0%} of the pairs of their clips in reverse. Check those labels in the Library."
            )
    return None


def exclude_in_domain_corpora(reference: ReferenceSet, head: EmotionHead) -> ReferenceSet:
    """Return `reference` without the corpora that the retrained `head` treats as the store's own.

    Forgetting is measured on audio from outside the store. On in-domain audio, the head answers in the store's
    vocabulary by design, and is scored by cross-validation. If half of the corpora or more are in-domain,
    the adapter is not local to the store, and nothing is excluded.
    """
    test = reference[reference.held_out & (reference.emotion != "")]
    [adapter] = head.adapters
    _, weights = adapter.compute_outputs(test.embeddings, head.logits(test.embeddings))
    corpora = np.unique(test.corpus)
    in_domain = [name for name in corpora if weights[test.corpus == name].mean() >= _IN_DOMAIN_THRESHOLD]
    return reference if 2 * len(in_domain) >= len(corpora) else test[~np.isin(test.corpus, in_domain)]


def check_reference_regression(
    task_name: str, reference: ReferenceSet, pretrained: Heads, active: Heads, candidate: Heads
) -> str | None:
    """Reject `candidate` if it has more false positives or too low an accuracy on the reference set.

    Forgetting is measured against `pretrained`, so that it cannot accumulate across versions.
    """
    task = get_task(task_name)
    held_out = reference[reference.held_out]
    if (test := task.build_test_set(held_out)) is None:
        return None

    def predict(heads: Heads) -> TaskPredictions:
        scores = task.compute_scores(heads, held_out.embeddings[test.clip_ids])
        predictions = task.predict(task.get_classes(heads), scores, test.answers)
        if isinstance(task, EmotionTask):
            # The reference set has no custom labels, so each counts as its most frequent true emotion.
            for label in set(predictions.names) - set(pretrained.emotion.classes):
                rows = predictions.names == label
                predictions.choices[rows, test.targets[rows].sum(axis=0).argmax()] = 1
        return predictions

    baseline, before, after = map(predict, (pretrained, active, candidate))
    if reason := _check_false_positives(test, before, after, _REFERENCE_NAME):
        return reason
    accuracy_drop = (
        task.compute_score_contributions(baseline, test) - task.compute_score_contributions(after, test)
    ).sum()
    if accuracy_drop > MAX_FORGETTING_POINTS:
        return (
            f"It loses {accuracy_drop:.1f} points on {_REFERENCE_NAME}; "
            f"{MAX_FORGETTING_POINTS:g} is the most allowed."
        )
    return None


def _check_false_positives(
    examples: TrainingSet, active: TaskPredictions, candidate: TaskPredictions, dataset_description: str
) -> str | None:
    if isinstance(get_task(examples.task), DetectionTask):
        negative = examples.scoring_targets[:, 0] >= 0.5
        before, after = (int(predictions.choices[negative, 1].sum()) for predictions in (active, candidate))
        if after > before:
            return f"False alarms on {dataset_description} rise from {before} to {after} of {negative.sum()}."
    return None
