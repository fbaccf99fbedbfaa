import numpy as np
import pandas as pd

from ser.models.detector import ATTACK_TYPES, CALIBRATION_TERMS, LOWER_LOG_ODDS, UPPER_LOG_ODDS
from training.recipes.thresholds import RAW_SCORE_COLUMNS, fit_calibration, to_raw_scores


def simulate_scores(seed, count=12_000):
    """Return scores to which an attack adds 6 and a telephone 3. Music subtracts 3 from attacks only."""
    rng = np.random.default_rng(seed)
    attack_type = rng.choice(["real"] * 3 + [*ATTACK_TYPES], count)
    condition = rng.choice(["", "telephone band", "music"], count)
    table = pd.DataFrame({name: attack_type == name for name in ("real", *ATTACK_TYPES)})
    for name, raw in zip(ATTACK_TYPES, RAW_SCORE_COLUMNS, strict=True):
        table[raw] = (
            rng.normal(size=count)
            + 3 * (condition == "telephone band")
            + table[name] * (6 - 3 * (condition == "music"))
        )
    return table.assign(
        **{name: 1.0 * (condition == name) for name in CALIBRATION_TERMS},
        condition=condition,
        source="corpus",
        semitones=np.where(table.shifted, 6, np.nan),
        estimated_semitones=0.0,
    )


def test_fit_calibration_bounds_error_rates_per_condition_and_keeps_clean_recall():
    test_scores = simulate_scores(1)
    log_odds = pd.Series(fit_calibration(simulate_scores(0))(to_raw_scores(test_scores)).synthetic)
    false_positive_rates, detection_rates, miss_rates = (
        decisions[rows].groupby(test_scores.condition).mean()
        for decisions, rows in (
            (log_odds >= UPPER_LOG_ODDS, test_scores.real),
            (log_odds >= UPPER_LOG_ODDS, test_scores.synthetic),
            (log_odds < LOWER_LOG_ODDS, test_scores.synthetic),
        )
    )
    assert false_positive_rates.max() < 0.02
    assert miss_rates.max() < 0.1
    # A single threshold, set by the telephone condition, would detect far fewer attacks in clean audio.
    assert detection_rates[["", "telephone band"]].min() > 0.75


def test_fit_calibration_uses_worst_case_replay_threshold_in_all_conditions():
    upper_thresholds = fit_calibration(simulate_scores(0)).upper_weights[:, ATTACK_TYPES.index("replay")]
    assert upper_thresholds[0] > 5
    assert not upper_thresholds[1:].any()
