"""Computes one head's scores from a table with a row for each clip.

The table's columns are `file`, `clip_id`, `speaker`, `label`, `prediction`, `score` and `is_unsure`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from ser.experiments import scores
from ser.experiments.scores import ScoreEstimate
from ser.workflows.evaluation.heads import ScoredHead
from ser.workflows.evaluation.results import (
    CalibrationBin,
    ClassificationScores,
    Detection,
    GroupScore,
    HeadScores,
    Mistake,
    ScaleScores,
)

_CALIBRATION_BIN_COUNT = 10
_MAX_DET_POINTS = 200
_CORRELATION_RESAMPLE_COUNT = 500
# Clips without a speaker are resampled in this many groups at most, which bounds the bootstrap's memory.
_MAX_UNNAMED_GROUPS = 500
# A scale's prediction is a mistake if its rank differs from its label's by this fraction of the clips.
_MIN_RANK_ERROR = 0.5


def score_head(
    head: ScoredHead, table: pd.DataFrame, breakdowns: Mapping[str, pd.Series], training_overlap: str
) -> HeadScores:
    """Score `table`. `breakdowns` maps each column to break the score down by to its value for each row."""
    is_named = table.speaker != ""
    unnamed_groups = -1 - np.arange(len(table)) % _MAX_UNNAMED_GROUPS
    table = table.assign(group=np.where(is_named, table.speaker.factorize(sort=True)[0], unnamed_groups))
    score_group: Callable[[pd.DataFrame], GroupScore] = _score_classes if head.classes else _score_ranks
    shared_fields = {
        "clips": len(table),
        "speakers": int(table.speaker[is_named].nunique()),
        "unsure_share": float(table.is_unsure.mean()),
        "training_overlap": training_overlap,
        "by": {
            column: {value: score_group(rows) for value, rows in table.groupby(values)}
            for column, values in breakdowns.items()
        },
    }
    return (_score_classifier if head.classes else _score_scale)(head, table, shared_fields)


def _score_classifier(head: ScoredHead, table: pd.DataFrame, shared_fields: dict[str, Any]) -> HeadScores:
    is_correct = table.label == table.prediction
    scored = table[table.score.notna()]
    confidence = scored.score.astype(float)
    is_top_class_correct = is_correct[scored.index]
    if head.is_detector:
        is_top_class_correct = (confidence >= 0.5) == (scored.label == head.classes[1])
        confidence = np.maximum(confidence, 1 - confidence)
    elif head.is_question:
        # An "unsure" answer names no class that could be right.
        confidence = confidence[~scored.is_unsure]
    calibration = _compute_calibration(confidence, is_top_class_correct[confidence.index])
    counts = _count_correct(table)
    unweighted = _to_group_score(len(table), scores.estimate_unweighted_accuracy(counts))
    accuracy = _to_group_score(len(table), scores.estimate_accuracy(counts))
    confusion = pd.crosstab(table.label, table.prediction)
    predictions = [*confusion.index, *confusion.columns.difference(confusion.index)]
    mistakes = table.assign(confidence=confidence)[~is_correct]
    return ClassificationScores(
        **shared_fields,
        mistakes=_list_mistakes(mistakes.sort_values(["is_unsure", "confidence"], ascending=[True, False])),
        unweighted_accuracy=unweighted.score or 0.0,
        unweighted_accuracy_interval=unweighted.interval,
        accuracy=accuracy.score or 0.0,
        accuracy_interval=accuracy.interval,
        accuracy_when_sure=_compute_mean(is_correct[~table.is_unsure]),
        recalls={label: _score_classes(rows) for label, rows in table.groupby("label")},
        confusion=confusion.reindex(columns=predictions, fill_value=0).to_dict("index"),
        calibration_error=_compute_calibration_error(calibration),
        calibration=calibration,
        detection=_score_detection(table, *head.classes) if head.is_detector else None,
    )


def _count_correct(table: pd.DataFrame) -> np.ndarray:
    return scores.count_correct_by_speaker(
        table.label.to_numpy(), table.prediction.to_numpy(), table.group.to_numpy()
    )


def _score_classes(table: pd.DataFrame) -> GroupScore:
    return _to_group_score(len(table), scores.estimate_unweighted_accuracy(_count_correct(table)))


def _to_group_score(clip_count: int, percentages: ScoreEstimate) -> GroupScore:
    value, low, high = percentages
    return GroupScore(
        clip_count, value / 100, None if low is None or high is None else (low / 100, high / 100)
    )


def _compute_mean(values: pd.Series) -> float | None:
    return float(values.mean()) if len(values) else None


def _compute_calibration(confidence: pd.Series, is_correct: pd.Series) -> tuple[CalibrationBin, ...]:
    bins = confidence.groupby(np.ceil(confidence * _CALIBRATION_BIN_COUNT))
    return tuple(
        CalibrationBin(float(values.mean()), float(is_correct[values.index].mean()), len(values))
        for _, values in bins
    )


def _compute_calibration_error(bins: tuple[CalibrationBin, ...]) -> float | None:
    if not bins:
        return None
    gaps = [abs(calibration_bin.accuracy - calibration_bin.confidence) for calibration_bin in bins]
    return float(np.average(gaps, weights=[calibration_bin.clips for calibration_bin in bins]))


def _score_detection(table: pd.DataFrame, negative_class: str, positive_class: str) -> Detection:
    is_positive = table.label == positive_class
    false_positive_rate = _compute_mean(table.prediction[~is_positive] == positive_class)
    false_negative_rate = _compute_mean(table.prediction[is_positive] == negative_class)
    if is_positive.nunique() < 2:
        return Detection(false_positive_rate, false_negative_rate, None, ())
    detector_scores = table.score.to_numpy(float)
    false_positive_rates, true_positive_rates, _ = roc_curve(is_positive, detector_scores)
    points = list(zip(false_positive_rates.tolist(), (1 - true_positive_rates).tolist(), strict=True))
    indices = np.unique(np.linspace(0, len(points) - 1, _MAX_DET_POINTS).round().astype(int))
    return Detection(
        false_positive_rate,
        false_negative_rate,
        scores.compute_equal_error_rate(is_positive.to_numpy(), detector_scores) / 100,
        tuple(points[index] for index in indices),
    )


def _score_scale(head: ScoredHead, table: pd.DataFrame, shared_fields: dict[str, Any]) -> HeadScores:
    correlation = _score_ranks(table)
    answered = table[~table.is_unsure].astype({"label": float, "prediction": float})
    rank_errors = (answered.label.rank(pct=True) - answered.prediction.rank(pct=True)).abs()
    mistakes = answered.loc[rank_errors[rank_errors >= _MIN_RANK_ERROR].sort_values(ascending=False).index]
    return ScaleScores(
        **shared_fields,
        mistakes=_list_mistakes(mistakes.assign(confidence=None)),
        correlation=correlation.score,
        correlation_interval=correlation.interval,
        # Valence and arousal range from -1 to 1, and a corpus's ratings have a range of their own.
        mean_absolute_error=_compute_mean((answered.label - answered.prediction).abs())
        if head.is_question
        else None,
    )


def _score_ranks(table: pd.DataFrame) -> GroupScore:
    """Return the Spearman correlation of the answered clips' labels and predictions."""
    answered = table[~table.is_unsure]
    pairs = answered[["label", "prediction"]].to_numpy(float)
    correlation = _compute_rank_correlation(pairs)
    rows_by_speaker = list(answered.groupby("group").indices.values())
    if correlation is None or len(rows_by_speaker) < 2:
        return GroupScore(len(table), correlation, None)
    samples = np.random.default_rng(0).integers(
        len(rows_by_speaker), size=(_CORRELATION_RESAMPLE_COUNT, len(rows_by_speaker))
    )
    resampled = (
        _compute_rank_correlation(pairs[np.concatenate([rows_by_speaker[index] for index in sample])])
        for sample in samples
    )
    low, high = np.percentile([value for value in resampled if value is not None], [2.5, 97.5]).tolist()
    return GroupScore(len(table), correlation, (low, high))


def _compute_rank_correlation(pairs: np.ndarray) -> float | None:
    """Return Spearman's correlation of `pairs`, shape (n, 2), or None if either column is constant."""
    if not len(pairs) or not np.ptp(pairs, axis=0).all():
        return None
    return float(np.corrcoef(rankdata(pairs, axis=0).T)[0, 1])


def _list_mistakes(table: pd.DataFrame) -> tuple[Mistake, ...]:
    return tuple(
        Mistake(
            row.file,
            str(row.label),
            str(row.prediction),
            None if pd.isna(row.confidence) else round(float(row.confidence), 4),
            None if pd.isna(row.clip_id) else int(row.clip_id),
        )
        for row in table.itertuples()
    )
