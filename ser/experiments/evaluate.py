"""Fits a recipe on each training fold and scores its predictions for the held-out clips."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator
from threadpoolctl import ThreadpoolController

from ser.experiments import ExperimentError, scores
from ser.experiments.folds import FOLD_GENERATORS, Fold, SplitSettings
from ser.experiments.importance import iter_ablations, to_ragged_array
from ser.experiments.recipe import Recipe
from ser.experiments.splits import SPLITS
from ser.experiments.tasks import EXPERIMENT_TASKS, NATURAL
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress

# Record fields that are filled for training clips only, and their columns in the clip table.
_METADATA_FIELDS = {"sex": "sex", "kind": "disguise"}


@dataclass(frozen=True)
class CrossValidationResult:
    """The result of cross-validating a recipe.

    `predictions` is the test rows of the clip table, with `guess`, `fold`, `chance` and a detector's `suspicion`.
    """

    predictions: pd.DataFrame
    importance: dict[str, float]  # points of UA lost without each family of features

    def count_correct(self) -> np.ndarray:
        return count_correct_predictions(self.predictions)


def get_speaker_keys(predictions: pd.DataFrame) -> pd.Series:
    """Return each clip's speaker. A clip with an unknown speaker counts as a distinct speaker."""
    return predictions.speaker.where(predictions.speaker != "", predictions.sha256)


def count_correct_predictions(predictions: pd.DataFrame) -> np.ndarray:
    return scores.count_correct_by_speaker(
        *(
            column.to_numpy(str)
            for column in (predictions.label, predictions.guess, get_speaker_keys(predictions))
        )
    )


def list_classes(labels: pd.Series) -> list[str]:
    return sorted(labels.unique(), key=lambda name: (name != NATURAL, name))


def select_labelled_clips(clips: pd.DataFrame, recipe: Recipe) -> tuple[pd.DataFrame, list[str]]:
    """Return the usable clips, in an order that does not depend on file names, and notes on the excluded ones."""
    task = EXPERIMENT_TASKS[recipe.task]
    notes = []
    clips = task.add_labels(clips.assign(semitones=0))
    if clips.label[clips.label != ""].nunique() < 2:
        raise ExperimentError(
            f"{' and '.join(recipe.data_names)}: these clips have fewer than two classes to tell apart. "
            f"This task needs {task.requirement}."
        )
    for column in ["label", "speaker"] if SPLITS[recipe.split].needs_speakers else ["label"]:
        missing_count = (clips[column] == "").sum()
        if 0 < missing_count < len(clips):
            notes.append(f"Left out for want of a {column}: {missing_count:,} of {len(clips):,} clips.")
            clips = clips[clips[column] != ""]
    clips = clips.sort_values(["speaker", "sha256", "semitones"], ignore_index=True)
    if recipe.shuffle_labels:
        clips["label"] = np.random.default_rng(recipe.seed).permutation(clips.label.to_numpy())
    return clips, notes


def _exclude_tested_duplicates(fold: Fold, duplicate_rows: Sequence[list[int]]) -> Fold:
    test_rows = set(fold.test.tolist())
    leaked_rows = [row for rows in duplicate_rows if not test_rows.isdisjoint(rows) for row in rows]
    return Fold(fold.train[~np.isin(fold.train, leaked_rows)], fold.test)


def plan_folds(clips: pd.DataFrame, recipe: Recipe, duplicate_rows: Sequence[list[int]] = ()) -> list[Fold]:
    """Return the recipe's folds. No fold trains on a row that shares a group in `duplicate_rows` with a test row."""
    settings = SplitSettings(recipe.folds, recipe.seed, recipe.train, recipe.test)
    folds = [
        _exclude_tested_duplicates(fold, duplicate_rows)
        for fold in FOLD_GENERATORS[recipe.split](clips, settings)
    ]
    if any(clips.label.iloc[fold.train].nunique() < 2 for fold in folds):
        raise ExperimentError(
            "A fold would have fewer than two classes to learn from. Add clips or speakers."
        )
    return folds


def build_records(features_by_view: Mapping[str, Sequence[np.ndarray]]) -> np.ndarray:
    """Return a record array with a field for each view. A non-finite value becomes NaN, to be imputed."""
    fields = {}
    for name, arrays in features_by_view.items():
        if name in ("frames", "waveform"):
            fields[name] = to_ragged_array(list(arrays))
        else:
            matrix = np.array(arrays, np.float32)
            fields[name] = np.where(np.isfinite(matrix), matrix, np.nan)
    layout = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    table = np.zeros(
        len(next(iter(fields.values()))), [*layout, *((field_name, "U40") for field_name in _METADATA_FIELDS)]
    )
    for name, values in fields.items():
        table[name] = values
    return table


def evaluate(
    recipe: Recipe,
    clips: pd.DataFrame,
    folds: Sequence[Fold],
    training: np.ndarray,
    testing: np.ndarray,
    *,
    explain: bool = True,
    progress: ProgressCallback = ignore_progress,
) -> CrossValidationResult:
    """Cross-validate `recipe`.

    `training` and `testing` hold the records of all `clips`, preprocessed for each role.
    """
    classes = np.array(list_classes(clips.label))
    codes = pd.Index(classes).get_indexer(clips.label)
    fold_tables = []
    ablated_predictions = defaultdict(list)
    # Floating-point sums depend on the thread count, and the page and the command must give the same result.
    thread_pools = ThreadpoolController()
    for fold_index, (train, test) in enumerate(folds):
        progress(Progress(fold_index, len(folds), f"Fitting fold {fold_index + 1} of {len(folds)}"))
        train_records = training[train]
        for field_name, column in _METADATA_FIELDS.items():
            train_records[field_name] = clips[column].to_numpy()[train]
        # Warnings about convergence and constant features are expected, because iteration counts are fixed.
        with (
            thread_pools.limit(limits=1),
            warnings.catch_warnings(action="ignore"),
            config_context(skip_parameter_validation=True),
        ):
            try:
                model = recipe.build_estimator().fit(train_records, codes[train])
                fold_table = clips.iloc[test].assign(guess=classes[model.predict(testing[test]).astype(int)])
            except ValueError as error:
                raise ExperimentError(
                    f"{recipe.method.title} cannot learn from a fold of {len(train):,} clips: {error}"
                ) from error
            fold_table["fold"] = fold_index + 1
            fold_table["chance"] = 100 / len(set(codes[train]))
            if EXPERIMENT_TASKS[recipe.task].is_detection:
                fold_table["suspicion"] = _compute_detection_scores(model, testing[test])
            if explain:
                for name, ablated_records in iter_ablations(testing[test], train_records, recipe.get_views()):
                    ablated_predictions[name].append(model.predict(ablated_records))
        fold_tables.append(fold_table)
    predictions = pd.concat(fold_tables)
    true_codes = codes[np.concatenate([fold.test for fold in folds])]
    weights = 100 / np.bincount(true_codes)[true_codes] / len(set(true_codes))
    is_correct = (predictions.label == predictions.guess).to_numpy(float)
    losses = {
        name: float(weights @ (is_correct - (np.concatenate(predicted) == true_codes)))
        for name, predicted in ablated_predictions.items()
    }
    return CrossValidationResult(predictions, dict(sorted(losses.items(), key=lambda pair: -pair[1])))


def _compute_detection_scores(model: BaseEstimator, clips: np.ndarray) -> np.ndarray | float:
    """Return a score for each clip that is higher for the positive class, or NaN if `model` gives no scores."""
    for name in ("decision_function", "predict_proba"):
        if hasattr(model, name):
            return getattr(model, name)(clips).reshape(len(clips), -1)[:, -1]
    return np.nan
