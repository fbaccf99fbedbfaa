"""Every method on EmoDB and RAVDESS and some on BESD, by speaker and at random, and once more with shuffled labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.experiments.cells import CORPORA, EMOTION_METHODS, NETWORK_FOLDS, evaluate_cell
from benchmarks.report import Figure, print_table
from pages.components.experiments.published_scores import build_score_table, load_scores, save_scores
from ser.experiments.methods import METHODS

SPLITS = ("speaker", "random")
# On EmoDB's 535 clips, chance accuracy has a standard error of about 1.6 points.
_CHANCE = 100 / 7
_CHANCE_MARGIN = 5
_CHILDREN_METHODS = ("svm", "knn", "forest", "mlp", "gmm", "hmm", "cnn", "lstm", "earmark")
_LARGE_FEATURE_METHODS = ("svm", "mlp-svm")


def _measure_method(shared: Path, corpus: str, classifier: str, options: dict[str, Any]) -> dict[str, float]:
    """Return the numeric columns of one row of the published scores."""
    cells = {split: evaluate_cell(shared, corpus, classifier, split=split, **options) for split in SPLITS}
    row = {}
    for split, result in cells.items():
        ua = result.ua
        row[f"{split}_ua"] = ua.value
        row[f"{split}_ua_low"] = ua.low
        row[f"{split}_ua_high"] = ua.high
        row[f"{split}_accuracy"] = result.accuracy.value
    if corpus == "emodb":
        shuffled = evaluate_cell(
            shared, corpus, classifier, shuffle_labels=True, folds=NETWORK_FOLDS, **options
        )
        row["shuffled_ua"] = shuffled.ua.value
        row["cpu_time_s"] = cells["speaker"].cpu_time_s
    return row


def measure_children(shared: Path) -> pd.DataFrame:
    """Return the rows of BESD, for the methods that the review of children's emotion names, and the encoder head."""
    return pd.DataFrame(
        {"corpus": "BESD", "method": METHODS[name].title} | _measure_method(shared, "besd", name, {})
        for name in _CHILDREN_METHODS
    )


def run(shared: Path) -> Iterator[Figure]:
    entries = [(METHODS[name].title, name, {}) for name in EMOTION_METHODS]
    entries += [
        (f"{METHODS[name].title}, `large` features", name, {"features": "large"})
        for name in _LARGE_FEATURE_METHODS
    ]
    scores = pd.DataFrame(
        {"corpus": corpus_title, "method": method_title}
        | _measure_method(shared, corpus, classifier, options)
        for corpus, corpus_title in CORPORA.items()
        for method_title, classifier, options in entries
    )
    scores = pd.concat([scores, measure_children(shared)])
    save_scores(scores)
    for corpus_title in scores.corpus.unique():
        table = build_score_table(load_scores(corpus_title))
        print_table(table.columns, table.astype(str).to_numpy())
    yield Figure(
        f"shuffled labels, EmoDB: furthest of {len(entries)} methods from chance",
        (scores.shuffled_ua - _CHANCE).abs().max(),
        "pts",
        floor=_CHANCE_MARGIN,
        lower_is_better=True,
    )
    yield from _measure_detectors(shared)
    for name in ("svm", "earmark"):
        cross_corpus = evaluate_cell(shared, "emodb+ravdess", name, split="corpus", test="emodb")
        yield Figure(
            f"{METHODS[name].title}, from RAVDESS to EmoDB, six classes, UA", cross_corpus.ua.value, "%"
        )


def _measure_detectors(shared: Path) -> Iterator[Figure]:
    """Evaluate the two baselines for tasks other than emotion.

    With two classes and few clips, chance accuracy varies more.
    """
    for corpus, name, task in [("yourtts", "teager-gmm", "spoof"), ("emodb", "svm-per-shift", "shift")]:
        true_ua, shuffled_ua = (
            evaluate_cell(shared, corpus, name, task=task, shuffle_labels=shuffle).ua.value
            for shuffle in (False, True)
        )
        yield Figure(f"{METHODS[name].title}, {corpus}, by speaker, UA", true_ua, "%")
        yield Figure(
            "the same with shuffled labels, from chance",
            abs(shuffled_ua - 50),
            "pts",
            floor=8,
            lower_is_better=True,
        )
