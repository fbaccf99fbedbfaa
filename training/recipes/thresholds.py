"""The detector's thresholds: quantile regressions of held-out scores on the recording's conditions."""

import numpy as np
import pandas as pd

from ser.models.detector import ATTACK_TYPES, CALIBRATION_TERMS, Calibration, DetectorScores
from training.recipes.quantiles import fit_upper_quantile

RAW_SCORE_COLUMNS = [f"raw_{attack_type}" for attack_type in ATTACK_TYPES]
# The proportion of real speech above each upper threshold.
_FALSE_POSITIVE_RATES = {"synthetic": 0.007, "replay": 0.001, "shifted": 0.0015}
# The proportion of attacks below each lower threshold. That of synthesis is low because misses are not spread evenly:
# most are in a few sources, commercial voices among them.
_FALSE_NEGATIVE_RATES = {"synthetic": 0.02, "shifted": 0.05}
# Replay is learnt from simulation alone, so it may withhold "natural" from only this proportion of real speech.
_REPLAY_ABSTENTION_RATE = 0.015
# A filter that training never met can resemble a loudspeaker, so the upper threshold of replay has this margin.
_REPLAY_MARGIN = 1.0
# Half of these two pages' natural clips score as synthetic, against at most a tenth on any other page. They are
# probably vocoded, and would set the upper threshold alone. The benchmarks still count them as real speech.
_DOUBTFUL_PAGES = ("meta_stylespeech", "starganv2vc")
# Smaller pitch shifts are often inaudible, and are not counted as misses.
_MIN_COUNTED_SEMITONES = 4
_SLOPE_PENALTY = 0.03


def select_attack_rows(scores: pd.DataFrame, attack_type: str) -> pd.Series:
    """Return a mask of the clips in which `attack_type` should be found."""
    if attack_type == "shifted":
        return scores.semitones.abs() >= _MIN_COUNTED_SEMITONES
    return scores[attack_type] & ~scores.shifted


def to_raw_scores(scores: pd.DataFrame) -> DetectorScores:
    """Return a table's scores as the model computed them."""
    synthetic, replay, shifted, semitones = scores[[*RAW_SCORE_COLUMNS, "estimated_semitones"]].to_numpy().T
    return DetectorScores(synthetic, replay, shifted, semitones, scores[list(CALIBRATION_TERMS)].to_numpy())


def _fit_upper_quantile(rows: pd.DataFrame, scores: pd.Series, rate: float) -> np.ndarray:
    return fit_upper_quantile(rows[list(CALIBRATION_TERMS)], scores, rate, penalty=_SLOPE_PENALTY)


def fit_calibration(scores: pd.DataFrame) -> Calibration:
    """Fit the thresholds on `scores`, each of which is from a model that was fitted without its source."""
    real = scores[scores.real & ~scores.source.isin(_DOUBTFUL_PAGES)]
    upper = {
        name: _fit_upper_quantile(real, real[f"raw_{name}"], _FALSE_POSITIVE_RATES[name])
        for name in ("synthetic", "shifted")
    }
    # Any microphone may colour a voice as a loudspeaker does, so the worst condition's threshold applies to all.
    worst_case = real.raw_replay.groupby(real.condition).quantile(1 - _FALSE_POSITIVE_RATES["replay"]).max()
    upper["replay"] = np.array([worst_case + _REPLAY_MARGIN, *np.zeros(len(CALIBRATION_TERMS))], np.float32)
    lower = {"replay": _fit_upper_quantile(real, real.raw_replay, _REPLAY_ABSTENTION_RATE)}
    for name, rate in _FALSE_NEGATIVE_RATES.items():
        attacks = scores[select_attack_rows(scores, name)]
        lower[name] = -_fit_upper_quantile(attacks, -attacks[f"raw_{name}"], rate)
    return Calibration(
        *(np.column_stack([weights[name] for name in ATTACK_TYPES]) for weights in (lower, upper))
    )
