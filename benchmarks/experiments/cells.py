"""Per-speaker prediction counts of one recipe, cached in the user cache directory so that a rerun resumes."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from ser.experiments import scores
from ser.experiments.evaluate import evaluate
from ser.experiments.methods import METHODS
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.recipe import Recipe
from ser.experiments.views import VECTORS, select_encoder_columns
from ser.workflows.experiments.dataset import Dataset, load_dataset
from ser.workflows.library import feature_cache
from training.cache import CACHE_DIRECTORY, cached

CORPORA = {"emodb": "EmoDB", "ravdess": "RAVDESS"}
EMOTION_METHODS = [name for name, method in METHODS.items() if method.supports_task("emotion")]
NETWORK_FOLDS = 3


@dataclass(frozen=True)
class Cell:
    counts: np.ndarray
    cpu_time_s: float

    @property
    def ua(self) -> scores.ScoreEstimate:
        return scores.estimate_unweighted_accuracy(self.counts)

    @property
    def accuracy(self) -> scores.ScoreEstimate:
        return scores.estimate_accuracy(self.counts)

    def compute_gain_over(self, other: Cell) -> scores.ScoreEstimate:
        return scores.estimate_gain(self.counts, other.counts)


@contextmanager
def use_experiment_store() -> Iterator[None]:
    with mock.patch.dict(
        os.environ, EARMARK_HOME=str(CACHE_DIRECTORY / "experiments"), EARMARK_DATABASE_URL=""
    ):
        yield


def evaluate_cell(
    shared: Path,
    corpus: str,
    classifier: str,
    transform: Callable[[Dataset], Dataset] | None = None,
    **options: Any,
) -> Cell:
    """Return the result of `earmark experiment` for `options`, after an optional `transform` of the dataset."""
    if METHODS[classifier].family == "Networks":
        options = {"folds": NETWORK_FOLDS} | options
    names = corpus.split("+")
    directories = tuple(str(shared.resolve() / "corpora" / name) for name in names)
    return _evaluate_recipe(shared, Recipe(folders=directories, classifier=classifier, **options), transform)


@cached
def _evaluate_recipe(shared: Path, recipe: Recipe, transform: Callable[[Dataset], Dataset] | None) -> Cell:
    corpora = [Path(directory).name for directory in recipe.folders]
    if recipe.features == "encoder" and CORPORA.keys() & corpora:
        _seed_feature_cache(shared, corpora)
    dataset = load_dataset(recipe)
    dataset = transform(dataset) if transform else dataset
    start = time.process_time()
    outcome = evaluate(recipe, dataset.clips, dataset.folds, dataset.training, dataset.testing, explain=False)
    return Cell(outcome.count_correct(), time.process_time() - start)


def _seed_feature_cache(shared: Path, corpora: list[str]) -> None:
    """Copy the embeddings that the other topics computed for `corpora` into the feature cache."""
    from training.data.clips import load_clips

    acted = load_clips(shared, "acted")
    clips = acted[acted.table.corpus.isin(corpora) & acted.has_speech]
    paths = list(map(Path, clips.table.path))
    sources = [
        feature_cache.AudioFile(hashlib.sha256(path.read_bytes()).hexdigest(), path.name, path.read_bytes)
        for path in paths
    ]
    views = ({VECTORS["encoder"]: embedding} for embedding in select_encoder_columns(clips.embeddings))
    feature_cache.save_features(list(zip(sources, views, strict=True)), Preprocessing())
