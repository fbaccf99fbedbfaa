"""Pitch shift detection on held-out tools and speakers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import verdicts
from benchmarks.report import Figure
from benchmarks.verdicts import compute_percentage
from ser.experiments.mfcc_svm import SvmPerShift, compute_mfcc_statistics
from training.cache import cached
from training.data import detection
from training.data.clips import load_clips
from training.data.corpora import EMOTION_CORPORA, FOLD_COUNT
from training.data.speech import extract_set_speech

_ERROR_RATE_OPTIONS = {"unit": "%", "lower_is_better": True}
_PAPER_SETS = ("shifted", "real-augmented", "pages-augmented")
_FALSE_POSITIVE_RATE = 0.02


def run(shared: Path) -> Iterator[Figure]:
    rows = verdicts.compute_held_out_verdicts(shared)
    yield from _compare_with_paper(rows[rows.set.isin(_PAPER_SETS)], _score_paper_detector(shared))
    yield from _measure_verdicts(rows)


@cached
def _score_paper_detector(shared: Path) -> pd.DataFrame:
    """Return the scores of the paper's detector on the same folds, trained and tested on landline audio."""
    table = detection.add_detection_labels(load_clips(shared, *_PAPER_SETS)).table
    waveforms = [clip for name in _PAPER_SETS for clip in extract_set_speech(shared, name)]
    usable = (table.kind == "landline") & (table.speech_s > 0) & ~table.synthetic
    statistics = pd.DataFrame(
        {row: compute_mfcc_statistics(waveforms[row].astype(np.float32)) for row in np.flatnonzero(usable)}
    ).T
    parts = []
    for fold in range(FOLD_COUNT):
        train, test = (
            table[usable & rows(table, fold)]
            for rows in (detection.select_training_rows, detection.select_test_rows)
        )
        model = SvmPerShift().fit(statistics.loc[train.index].to_numpy(), train.semitones.fillna(0))
        parts.append(
            test.assign(shifted_log_odds=model.decision_function(statistics.loc[test.index].to_numpy()))
        )
    return pd.concat(parts)


def _apply_thresholds(scores: pd.DataFrame) -> pd.DataFrame:
    """Classify landline clips at the threshold that 2 % of the other folds' real clips exceed."""
    scores = scores[(scores.kind == "landline") & ~scores.synthetic]
    real = scores[scores.real]
    thresholds = {
        fold: real.shifted_log_odds[real.fold != fold].quantile(1 - _FALSE_POSITIVE_RATE)
        for fold in range(FOLD_COUNT)
    }
    return scores.assign(
        caught=scores.shifted_log_odds >= scores.fold.map(thresholds), size=scores.semitones.abs()
    )


def _compare_with_paper(scores: pd.DataFrame, paper: pd.DataFrame) -> Iterator[Figure]:
    earmark_rows = _apply_thresholds(scores)
    paper_rows = _apply_thresholds(paper)
    for name, query, bounds in (
        ("shifts of 4 or more caught", "size >= 4", {"floor": 92, "target": 99}),
        ("shifts of 2 or 3 caught", "size < 4", {"floor": 35, "target": 75}),
        ("false alarms", "real", {}),
    ):
        rows = earmark_rows.query(query)
        peer = paper_rows.query(query)
        title = f"landline, 2 % threshold: {name} ({len(rows)} clips; peer: the paper's SVMs)"
        yield Figure(title, compute_percentage(rows.caught), "%", compute_percentage(peer.caught), **bounds)


def _measure_verdicts(rows: pd.DataFrame) -> Iterator[Figure]:
    """Yield figures pooled over all conditions."""
    detected = rows.disguise == "shifted"
    size = rows.semitones.abs()
    error = (rows.estimate - rows.semitones).abs()
    yield Figure("shifts of 4 or more called shifted", compute_percentage(detected[size >= 4]), "%")
    yield Figure("shifts of 2 or 3 called shifted", compute_percentage(detected[size < 4]), "%")
    yield Figure(
        "mean error of the shift, where it is reported",
        error[detected].mean(),
        "st",
        floor=1.3,
        target=0.5,
        lower_is_better=True,
    )
    for tool, indices in rows[rows.shifted].groupby("tool").groups.items():
        yield Figure(
            f"  {tool}: 4 or more called shifted (peer: mean error)",
            compute_percentage(detected[indices][size[indices] >= 4]),
            "%",
            error[indices][detected[indices]].mean(),
        )
    for name, group in (("children", rows.age <= 12), ("acted emotions", rows.corpus.isin(EMOTION_CORPORA))):
        yield Figure(
            f"{name} called shifted",
            compute_percentage(detected[rows.real & group]),
            floor=3,
            target=1,
            **_ERROR_RATE_OPTIONS,
        )
    yield Figure("synthetic voices called shifted", compute_percentage(detected[rows.synthetic]), "%")
