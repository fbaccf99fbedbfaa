from pathlib import Path

import pandas as pd
import pytest

from pages.components.experiments.published_scores import (
    SCORES_FILE,
    build_score_table,
    load_scores,
    save_scores,
)

MANUAL_FILE = Path(__file__).parents[2] / "docs" / "experiments.md"


@pytest.mark.parametrize("corpus", ["EmoDB", "RAVDESS", "BESD"])
def test_manual_table_equals_published_scores(corpus):
    _, _, section = MANUAL_FILE.read_text(encoding="utf-8").partition(f"### {corpus}\n\n")
    header, _, *rows = (line.strip("| ").split(" | ") for line in section.split("\n\n")[0].splitlines())
    expected = build_score_table(load_scores(corpus))
    assert header == list(expected.columns)
    assert rows == expected.astype(str).to_numpy().tolist()


def test_save_scores_rounds_to_published_precision(tmp_path):
    scores = pd.read_csv(SCORES_FILE)
    scores[scores.select_dtypes("number").columns] += 0.04
    scores[scores.filter(regex="_(low|high)$").columns] += 0.4
    save_scores(scores, tmp_path / "scores.csv")
    assert (tmp_path / "scores.csv").read_text() == SCORES_FILE.read_text()
