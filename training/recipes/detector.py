"""The detector's recipe: fit a model, score held-out sources with it, and set the thresholds on those scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from ser.array_types import Float32Array
from ser.learning.fitting import fit_ridge_with_intercept, standardiser
from ser.models.detector import (
    ATTACK_TYPES,
    CALIBRATION_TERMS,
    CONDITIONS,
    LOWER_LOG_ODDS,
    NETWORK_OUTPUTS,
    UPPER_LOG_ODDS,
    Detector,
    DetectorModel,
    DetectorScores,
    ErrorRates,
)
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Linear, Network
from ser.models.thresholds import DecisionThresholds
from training.cache import cached
from training.data import detection
from training.data.clips import Clips
from training.data.corpora import FOLD_COUNT
from training.metrics import compute_score_percentiles
from training.recipes.networks import compute_binary_loss, fit_network
from training.recipes.thresholds import RAW_SCORE_COLUMNS, fit_calibration, select_attack_rows, to_raw_scores

# For sample weights that sum to 1.
_RIDGE_PENALTY = 0.5
# A ridge regression pulls every clip's score towards its target, but only natural speech has to score alike: a spoof
# may score far above 1. These factors shrink each source's offset from its class, and each spoof's from its source.
_SOURCE_OFFSET_SCALE = 0.5
_SPOOF_OFFSET_SCALE = 0.7
# Each output's proportion of the network's loss.
_LOSS_WEIGHTS = pd.Series(
    {"replay": 0.35, "shifted": 1.0, "semitones": 1.0} | dict.fromkeys(CALIBRATION_TERMS, 0.1)
)
_IS_SEMITONES = np.array(NETWORK_OUTPUTS) == "semitones"
# The network learns shifts in this unit, so that their loss has the scale of the others.
_UNIT_SEMITONES = 4


def _shrink_offsets(features: Float32Array, table: pd.DataFrame, weights: Float32Array) -> None:
    """Move `features` towards their weighted class means, in place. The class means stay the same."""
    for is_synthetic, class_rows in table.groupby("synthetic"):
        class_mean = np.average(features[class_rows.index], 0, weights[class_rows.index])
        clip_scale = _SPOOF_OFFSET_SCALE if is_synthetic else 1
        for indices in class_rows.groupby("source").groups.values():
            source_mean = np.average(features[indices], 0, weights[indices])
            source_offset = _SOURCE_OFFSET_SCALE * (source_mean - class_mean)
            features[indices] = class_mean + source_offset + clip_scale * (features[indices] - source_mean)


def _fit_synthesis(clips: Clips) -> Linear:
    """Fit a ridge regression to 1 for synthetic speech and -1 for natural speech."""
    # A pitch shifter resynthesizes speech, so its output belongs to neither class.
    clips = clips[~clips.table.shifted]
    inputs = standardiser(clips.embeddings, PRETRAINED_LAYOUT.get_columns("synthesis"))
    targets = np.where(clips.table[["synthetic"]], 1, -1).astype(np.float32)
    weights = detection.compute_synthesis_weights(clips.table)
    features = inputs(clips.embeddings)
    _shrink_offsets(features, clips.table, weights)
    return Linear(inputs, *fit_ridge_with_intercept(features, targets, weights, _RIDGE_PENALTY))


def _compute_network_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    regression_loss = torch.nn.functional.smooth_l1_loss(outputs, targets, beta=0.2, reduction="none")
    return torch.where(
        torch.from_numpy(_IS_SEMITONES), regression_loss, compute_binary_loss(outputs, targets)
    )


def _fit_network(clips: Clips) -> Network:
    targets, weights = detection.build_network_targets(clips)
    units = np.where(_IS_SEMITONES, _UNIT_SEMITONES, 1).astype(np.float32)
    network = fit_network(
        clips.embeddings,
        PRETRAINED_LAYOUT.get_columns("recording"),
        targets.to_numpy() / units,
        (weights * _LOSS_WEIGHTS / weights.sum())[list(NETWORK_OUTPUTS)].to_numpy(),
        _compute_network_loss,
        hidden=96,
        steps=2000,
        noise=0.2,
        decay=3,
    )
    return replace(network, weights=network.weights * units)


@cached
def fit(clips: Clips, *folds: int) -> DetectorModel:
    """Fit the model with `folds` held out; without `folds`, fit the pretrained one."""
    clips = clips[detection.select_training_rows(clips.table, *folds)]
    return DetectorModel(_fit_synthesis(clips), _fit_network(clips))


def score_clips(model: DetectorModel, clips: Clips) -> pd.DataFrame:
    """Return the rows with speech, with their `RAW_SCORE_COLUMNS`, `estimated_semitones` and `CALIBRATION_TERMS`."""
    clips = clips[clips.has_speech]
    scores = np.column_stack(list(vars(model(clips.embeddings)).values()))
    return clips.table.join(
        pd.DataFrame(scores, columns=[*RAW_SCORE_COLUMNS, "estimated_semitones", *CALIBRATION_TERMS])
    )


@cached
def score_held_out(clips: Clips) -> pd.DataFrame:
    """Return cross-validated scores, for which each clip's source, speaker and generator were unseen."""
    parts = (
        score_clips(fit(clips, fold), clips[detection.select_test_rows(clips.table, fold)])
        for fold in range(FOLD_COUNT)
    )
    return pd.concat(parts, ignore_index=True)


def _compute_error_rates(scores: pd.DataFrame, calibrated: DetectorScores) -> Iterator[ErrorRates]:
    """Yield the error rates of clips with no detected condition, and then of those with each condition."""
    log_odds = pd.DataFrame({name: getattr(calibrated, name) for name in ATTACK_TYPES}, scores.index)
    has_condition = scores[list(CONDITIONS)] >= DecisionThresholds.min_condition_probability
    for condition, rows in [("", ~has_condition.any(axis=1)), *has_condition.items()]:
        false_positive_rates = (log_odds[rows & scores.real] >= UPPER_LOG_ODDS).mean()
        false_negative_rates = [
            (log_odds[name][rows & select_attack_rows(scores, name)] < LOWER_LOG_ODDS).mean()
            for name in ATTACK_TYPES
        ]
        rates = np.nan_to_num(np.array([false_positive_rates, false_negative_rates], np.float32))
        yield ErrorRates(str(condition), rates[0], rates[1])


def build_head(model: DetectorModel, scores: pd.DataFrame) -> Detector:
    """Return the detector for `model`, with thresholds calibrated on the held-out `scores`."""
    scores = scores[scores.speech_s >= DecisionThresholds.min_verdict_speech_s]
    calibration = fit_calibration(scores)
    calibrated = calibration(to_raw_scores(scores))
    return Detector(
        model=model,
        calibration=calibration,
        natural_percentiles=compute_score_percentiles(calibrated.synthetic[scores.on_page & scores.real]),
        synthetic_percentiles=compute_score_percentiles(
            calibrated.synthetic[scores.on_page & scores.synthetic]
        ),
        unshifted_percentiles=compute_score_percentiles(calibrated.shifted[scores.real]),
        shifted_percentiles=compute_score_percentiles(
            calibrated.shifted[select_attack_rows(scores, "shifted")]
        ),
        error_rates=tuple(_compute_error_rates(scores, calibrated)),
    )
