"""Every method's scores on EmoDB, RAVDESS and BESD: `make bench` writes them, and the page and the manual show them."""

from pathlib import Path

import pandas as pd

SCORES_FILE = Path(__file__).with_name("published_scores.csv")


def save_scores(scores: pd.DataFrame, path: Path = SCORES_FILE) -> None:
    """Write one row for each corpus and method, rounded to the precision that the tables show."""
    decimals = {column: 0 if column.endswith(("_low", "_high")) else 1 for column in scores}
    scores.round(decimals).to_csv(path, index=False, lineterminator="\n")


def load_scores(corpus: str, path: Path = SCORES_FILE) -> pd.DataFrame:
    """Return the rows of `corpus`. Scores are in percent, and `_low` and `_high` bound a 95 % interval."""
    scores = pd.read_csv(path)
    return scores[scores.corpus == corpus]


def build_score_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `scores` under their display headings, without the columns that were not measured."""
    columns = {
        "method": scores.method,
        "UA by speaker": scores.speaker_ua,
        "its interval": _format_intervals(scores.speaker_ua_low, scores.speaker_ua_high),
        "accuracy by speaker": scores.speaker_accuracy,
        "UA at random": scores.random_ua,
        "interval at random": _format_intervals(scores.random_ua_low, scores.random_ua_high),
        "accuracy at random": scores.random_accuracy,
        "shuffled": scores.shuffled_ua,
        "seconds": scores.cpu_time_s,
    }
    return pd.DataFrame(columns).dropna(axis="columns", how="all")


def _format_intervals(lower_bounds: pd.Series, upper_bounds: pd.Series) -> pd.Series:
    return lower_bounds.map("{:.0f}".format) + "–" + upper_bounds.map("{:.0f}".format)
