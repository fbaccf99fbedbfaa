"""Runs a recipe and builds its result."""

import time

import numpy as np
import pandas as pd

from ser.experiments import scores
from ser.experiments.demographics import SEXES
from ser.experiments.evaluate import count_correct_predictions, evaluate, get_speaker_keys, list_classes
from ser.experiments.recipe import Recipe
from ser.experiments.tasks import NATURAL
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.workflows.experiments.dataset import load_dataset
from ser.workflows.experiments.results import ClipPrediction, ConfusionExample, Recall, RunDetails, RunSummary

_EXAMPLES_PER_CELL = 4


def run_experiment(
    recipe: Recipe, progress: ProgressCallback = ignore_progress
) -> tuple[RunSummary, RunDetails]:
    # A missing extra is reported before the slow feature extraction.
    recipe.build_estimator()
    start = time.perf_counter()
    dataset = load_dataset(recipe, progress)
    features_end = time.perf_counter()
    result = evaluate(
        recipe, dataset.clips, dataset.folds, dataset.training, dataset.testing, progress=progress
    )
    test_clips = result.predictions
    counts = result.count_correct()
    classes = list_classes(pd.concat([test_clips.label, test_clips.guess]))
    confusion = np.zeros((len(classes), len(classes)), int)
    class_index = pd.Index(classes)
    np.add.at(
        confusion, (class_index.get_indexer(test_clips.label), class_index.get_indexer(test_clips.guess)), 1
    )
    details = RunDetails(
        classes,
        confusion.tolist(),
        _compute_recalls(test_clips),
        list(result.importance.items()),
        _select_examples(test_clips),
        dataset.notes,
        _list_predictions(test_clips),
    )
    has_detection_scores = (
        "suspicion" in test_clips and test_clips.suspicion.notna().all() and test_clips.label.nunique() == 2
    )
    summary = RunSummary(
        scores.estimate_unweighted_accuracy(counts),
        scores.estimate_accuracy(counts),
        scores.compute_equal_error_rate(test_clips.label != NATURAL, test_clips.suspicion)
        if has_detection_scores
        else None,
        float(test_clips.groupby("label").chance.mean().mean()),
        len(test_clips),
        len(set(test_clips.speaker) - {""}),
        len(dataset.folds),
        features_end - start,
        time.perf_counter() - features_end,
        dataset.fingerprint,
    )
    return summary, details


def _compute_recalls(test_clips: pd.DataFrame) -> list[Recall]:
    groupings = {
        "class": test_clips.label,
        "sex": test_clips.sex.replace(SEXES),
        "age group": test_clips.age_group,
    }
    if test_clips.corpus.nunique() > 1:
        groupings["corpus"] = test_clips.corpus
    return [
        Recall(by, group, len(rows), *scores.estimate_unweighted_accuracy(count_correct_predictions(rows)))
        for by, groups in groupings.items()
        for group, rows in test_clips.groupby(groups)
        if group
    ]


def _select_examples(test_clips: pd.DataFrame) -> list[ConfusionExample]:
    selected = test_clips.sort_values("sha256").groupby(["label", "guess"]).head(_EXAMPLES_PER_CELL)
    return [
        ConfusionExample(
            row.label,
            row.guess,
            row.semitones,
            row.source.clip_id,
            row.folder,
            row.folder and row.source.name,
        )
        for row in selected.itertuples()
    ]


def _list_predictions(test_clips: pd.DataFrame) -> list[ClipPrediction]:
    test_clips = test_clips.sort_index(kind="stable")
    return [
        ClipPrediction(
            row.Index,
            row.source.clip_id,
            row.folder and row.source.name,
            row.semitones,
            row.number,
            row.fold,
            row.label,
            row.guess,
        )
        for row in test_clips.assign(number=get_speaker_keys(test_clips).factorize()[0] + 1).itertuples()
    ]
