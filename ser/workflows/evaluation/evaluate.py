"""Scoring a model against a directory, a zip file or a stored corpus."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.corpus_scan import LabelMapping
from ser.models.bundle import ModelBundle
from ser.models.heads import PRETRAINED_VERSION
from ser.models.model_file import ModelFile
from ser.runtime.blas import limit_blas_threads
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.workflows.evaluation.analyzed_corpus import (
    LabelledClip,
    analyze_clips,
    resolve_column,
    resolve_columns,
    to_column_list,
)
from ser.workflows.evaluation.labelled_files import open_labelled_files
from ser.workflows.evaluation.results import Evaluation
from ser.workflows.evaluation.training_overlap import TrainingData
from ser.workflows.models.loading import load_active_bundle, read_model_file, resolve_model

_log = logging.getLogger(__name__)


@limit_blas_threads()
def evaluate(
    path: str | os.PathLike[str],
    *,
    model: ModelFile | str | os.PathLike[str] | None = None,
    by: Collection[str] = (),
    learn: Collection[str] | None = None,
    matching: LabelMapping | None = None,
    report: Callable[[str], object] = _log.warning,
    progress: ProgressCallback = ignore_progress,
) -> Evaluation:
    """Score the results of `analyze` against a corpus's labels. Nothing is trained or stored.

    Args:
        path: A directory or zip file of audio, with labels in a table or in the names of its files or directories.
        model: A result of `train`, or the path of a model file. Default: the store's active version.
        by: Label columns. Each head is also scored on the clips with each value of each column.
        learn: The label columns to score, as `train` takes them. Default: every column that has a head.
        matching: How the table's columns and words map to Earmark's, where that is not evident.
        report: Called with a message for each file or row that is left out. Default: log a warning.
        progress: Called with the fraction of the clips that is analyzed, from 0 to 1.

    Returns:
        A frozen `Evaluation` with an attribute for each head. Scores range from 0 to 1.

    Raises:
        EarmarkError: The corpus or the model cannot be read, or no clip has a label that the model predicts.

    Example:
        >>> import ser
        >>> result = ser.evaluate("corpus", by=["speaker"])
        >>> result.emotion.clips, list(result.emotion.recalls)
        (24, ['happy', 'sad'])
    """
    bundle, training_data = _load_model(model)
    by = to_column_list(by)
    with open_labelled_files(Path(path), matching, report) as files:
        _check_columns(by, files.clips)
        columns = resolve_columns(learn, files.clips)
        corpus = analyze_clips(
            files.name, files.clips, files.iter_sources, bundle, training_data, progress, columns
        )
    for message in corpus.skipped:
        report(message)
    notes = (*corpus.notes, *files.notes)
    return replace(corpus, skipped=(*files.failures, *corpus.skipped), notes=notes).score(by)


@limit_blas_threads()
def evaluate_stored_corpus(
    name: str,
    *,
    model: Path | None = None,
    by: Collection[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> Evaluation:
    """Like `evaluate`, for the corpus `name` in the store."""
    from ser.workflows.evaluation.stored import iter_stored_sources, read_labelled_clips

    bundle, training_data = _load_model(model)
    clips = read_labelled_clips(name)
    _check_columns(by, clips)
    return analyze_clips(name, clips, iter_stored_sources, bundle, training_data, progress).score(by)


def _check_columns(columns: Collection[str], clips: Sequence[LabelledClip]) -> None:
    """Reject an unknown column before the slow analysis."""
    for column in columns:
        resolve_column(column, clips)


def _load_model(model: ModelFile | str | os.PathLike[str] | None) -> tuple[ModelBundle, TrainingData]:
    if model is not None:
        model_file = model if isinstance(model, ModelFile) else read_model_file(model)
        return resolve_model(model_file), TrainingData(model_file)
    bundle = load_active_bundle()
    if bundle.heads.version == PRETRAINED_VERSION:
        return bundle, TrainingData(ModelFile(()))
    # SQLAlchemy is slow to import, and is needed only with a store.
    from ser.workflows.evaluation.stored import read_training_data

    return bundle, read_training_data(bundle.heads.version)
