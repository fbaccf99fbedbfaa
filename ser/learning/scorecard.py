"""A head's results on held-out speakers, as JSON data that is stored with a version."""

from typing import Any

import numpy as np
import pandas as pd

from ser.learning.tasks import DetectionTask, ScaleTask, TaskPredictions, get_task
from ser.learning.training_set import TrainingSet
from ser.models.scorers import sigmoid

_MAX_MISTAKES = 20
_CALIBRATION_BIN_COUNT = 10
_DET_POINT_COUNT = 80
_MAX_GROUPS = 30


def compute_score(predictions: TaskPredictions, examples: TrainingSet) -> float:
    """Return the task's metric for `predictions`, in percent, rounded to one decimal."""
    return round(float(get_task(examples.task).compute_score_contributions(predictions, examples).sum()), 1)


def build_scorecard(
    examples: TrainingSet, active: TaskPredictions, candidate: TaskPredictions, metadata: pd.DataFrame
) -> dict[str, Any]:
    """Compare `active` with `candidate`. `metadata` has a row for each clip and a column for each grouping."""
    task = get_task(examples.task)
    card: dict[str, Any] = {
        "before": compute_score(active, examples),
        "after": compute_score(candidate, examples),
        "groups": [],
    }
    for column, values in metadata.fillna("unknown").items():
        for value, clip_count in values.value_counts().head(_MAX_GROUPS).items():
            rows = (values == value).to_numpy()
            before, after = (
                compute_score(predictions[rows], examples[rows]) for predictions in (active, candidate)
            )
            card["groups"].append([column, value, int(clip_count), before, after])
    if isinstance(task, ScaleTask):
        severity = np.abs(candidate.choices - examples.targets)[:, 0] - 0.5
        label_texts, predicted_texts = (
            np.char.mod("%.1f", np.interp(x[:, 0], (-1, 1), examples.ends or (-1, 1)))
            for x in (examples.targets, candidate.choices)
        )
        return card | _list_mistakes(examples, label_texts, predicted_texts, severity)
    labels = np.array(examples.answers)[examples.scoring_targets.argmax(axis=1)]
    is_correct = labels == candidate.names
    confidence = candidate.confidence
    if isinstance(task, DetectionTask):
        probability = sigmoid(candidate.confidence)
        confidence = np.where(candidate.choices[:, 1] > 0, probability, 1 - probability)
        positive = labels == examples.answers[1]
        card["det"] = {
            "before": _compute_det_curve(active, positive),
            "after": _compute_det_curve(candidate, positive),
        }
    confusion = pd.crosstab(labels, candidate.names)
    columns = [*confusion.index, *confusion.columns.difference(confusion.index)]
    card["confusion"] = confusion.reindex(columns=columns, fill_value=0).to_dict("split")
    bins = pd.DataFrame({"said": confidence, "right": is_correct}).groupby(
        np.ceil(confidence * _CALIBRATION_BIN_COUNT)
    )
    card["calibration"] = bins.mean().assign(clips=bins.size()).astype(float).round(3).to_dict("list")
    return card | _list_mistakes(examples, labels, candidate.names, confidence * ~is_correct)


def _list_mistakes(
    examples: TrainingSet, labels: np.ndarray, predicted_labels: np.ndarray, severity: np.ndarray
) -> dict[str, Any]:
    worst_rows = [
        row for row in np.argsort(-severity * examples.weights)[:_MAX_MISTAKES] if severity[row] > 0
    ]
    return {
        "mistakes": [
            [int(examples.clip_ids[row]), str(labels[row]), str(predicted_labels[row])] for row in worst_rows
        ]
    }


def _compute_det_curve(predictions: TaskPredictions, positive: np.ndarray) -> dict[str, list[float]]:
    """Return the false positive and false negative rates at increasing thresholds."""
    thresholds = np.quantile(predictions.confidence, np.linspace(0, 1, _DET_POINT_COUNT))
    true_negative_rates, false_negative_rates = (
        np.searchsorted(np.sort(predictions.confidence[rows]), thresholds) / max(rows.sum(), 1)
        for rows in (~positive, positive)
    )
    return {
        "false_alarms": (1 - true_negative_rates).round(4).tolist(),
        "misses": false_negative_rates.round(4).tolist(),
    }
