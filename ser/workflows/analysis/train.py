"""Fitting a model from a directory or zip file, without a store."""

import logging
import os
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ser.array_types import Embedding
from ser.audio.batch import process_sources
from ser.corpora.clip_metadata import Labels, casefold_text, select_extra_labels
from ser.corpora.corpus_scan import LabelMapping
from ser.corpora.labelled_files import iter_labelled_clips, read_corpus
from ser.corpora.sources import CorpusError, open_corpus_files
from ser.errors import AudioError, EarmarkError
from ser.learning import acceptance_checks
from ser.learning.evaluation import Evaluator
from ser.learning.features import extract_training_features
from ser.learning.labels import SoftLabel, build_training_set, derive_metadata_labels, parse_column_labels
from ser.learning.reference import load_reference
from ser.learning.tasks import get_task
from ser.learning.training_set import TrainingSet
from ser.models.clip_embedding import compute_clip_embedding
from ser.models.embedding import EMOTION_GROUPS
from ser.models.model_file import ATTACK_TYPE_BY_TASK, ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.blas import limit_blas_threads
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress

_BATCH_SIZE = 500
_log = logging.getLogger(__name__)


@limit_blas_threads()
def train(
    path: str | os.PathLike[str],
    *,
    learn: Collection[str] | None = None,
    matching: LabelMapping | None = None,
    report: Callable[[str], object] = _log.warning,
    progress: ProgressCallback = ignore_progress,
) -> ModelFile:
    """Fit a model to a labelled corpus, without a store.

    Args:
        path: A directory or zip file of audio, with labels in a table or in the names of its files or directories.
        learn: The label columns to learn. Default: every column that can be learnt.
        matching: How the table's columns and words map to Earmark's, where that is not evident.
        report: Called with a message on skipped files and columns, and merged speaker ids. Default: log a warning.
        progress: Called with the fraction of the clips that is encoded, from 0 to 1.

    Returns:
        A model for the `model` parameter of `analyze`. Print it to see its held-out scores; `save` writes it.

    Raises:
        EarmarkError: The corpus cannot be read, or none of its columns can be learnt.

    Example:
        >>> import ser
        >>> ser.train("corpus", learn=["emotion"]).save("own.safetensors")
        >>> [voice] = ser.analyze("corpus/audio/sad-0.wav", model="own.safetensors")
        >>> voice.emotion.label
        'sad'
    """
    pretrained = load_pretrained_bundle()
    with open_corpus_files(Path(path)) as files:
        corpus = read_corpus(files, matching)
        clips = list(iter_labelled_clips(files, corpus))
        for omission in corpus.list_omissions():
            report(omission)
        labels = [clip_labels for _, clip_labels, _ in clips]
        training_sets = _build_training_sets(labels, learn)
        clip_indices = np.unique(np.concatenate([examples.clip_ids for examples in training_sets])).tolist()
        embeddings: dict[int, Embedding] = {}
        sources = (_read_source(clips[index][0], clips[index][2]) for index in clip_indices)
        groups = (
            None
            if any(examples.task in ATTACK_TYPE_BY_TASK for examples in training_sets)
            else EMOTION_GROUPS
        )
        encoded = process_sources(partial(compute_clip_embedding, bundle=pretrained, groups=groups), sources)
        for completed_count, (index, embedding) in enumerate(zip(clip_indices, encoded, strict=True), 1):
            if isinstance(embedding, AudioError):
                report(str(embedding))
            else:
                embeddings[index] = embedding.astype(np.float16)
            progress(Progress(completed_count, len(clip_indices)))
    encoded_sets = [examples[np.isin(examples.clip_ids, list(embeddings))] for examples in training_sets]
    training_sets = [examples for examples in encoded_sets if len(examples) > 1]
    if not training_sets:
        raise EarmarkError("Too few of the labelled clips hold one voice to learn from.")

    def iter_embedding_batches(clip_ids: Collection[int]) -> Iterator[tuple[list[int], Embedding]]:
        for batch in map(list, batched(clip_ids, _BATCH_SIZE, strict=False)):
            yield batch, np.array([embeddings[index] for index in batch], np.float32)

    heads = pretrained.heads
    reference = load_reference()
    with threadpool_limits(1):
        speakers = {index: labels[index].get("speaker") for index in embeddings}
        tasks = [examples.task for examples in training_sets]
        features = extract_training_features(
            speakers, iter_embedding_batches, pretrained, reference, tasks, {}
        )
        metadata = pd.DataFrame({"Corpus": Path(path).resolve().name}, list(embeddings))
        evaluator = Evaluator(heads, heads, reference, features, metadata, with_curves=False)
        results = [evaluator.evaluate(examples, None) for examples in training_sets]
    if features.merged_speakers_message:
        report(features.merged_speakers_message)
    fitted_heads = []
    rejections = []
    for result in results:
        task = result.adapted_head.task
        # A user expects their labels to be learnt, even where the pretrained head scores as well.
        if result.no_signal or (result.rejection_reason and task in ATTACK_TYPE_BY_TASK):
            rejections.append(f"{get_task(task).title} is not learnt. {result.rejection_reason}")
        else:
            fitted_heads.append(result.adapted_head)
    if not fitted_heads:
        raise EarmarkError(" ".join(rejections))
    for rejection in rejections:
        report(rejection)
    return ModelFile(tuple(fitted_heads))


def _read_source(name: str, read: Callable[[], bytes]) -> tuple[str, bytes] | AudioError:
    try:
        return name, read()
    except (AudioError, CorpusError) as error:
        return AudioError(str(error))


def _build_training_sets(labels: list[Labels], learn: Collection[str] | None) -> list[TrainingSet]:
    labels_by_task: dict[str, dict[int, SoftLabel]] = {}
    requested_columns = None
    if learn is not None:
        requested_columns = set(map(casefold_text, [learn] if isinstance(learn, str) else learn))
    columns = sorted({casefold_text(column) for clip_labels in labels for column in clip_labels})
    if missing_columns := sorted((requested_columns or set()) - set(columns)):
        raise CorpusError(
            f"The labels have no column {missing_columns[0]}. They have: {', '.join(columns) or 'none'}."
        )
    for index, clip_labels in enumerate(labels):
        selected_labels = {
            column: value
            for column, value in clip_labels.items()
            if requested_columns is None or column in requested_columns
        }
        for task, answer in derive_metadata_labels(selected_labels).items():
            labels_by_task.setdefault(task, {})[index] = SoftLabel.from_ground_truth(answer)
    if requested_columns is None:
        labels_by_task |= parse_column_labels(enumerate(map(select_extra_labels, labels)))
    else:
        labels_by_task |= parse_column_labels(
            enumerate(labels), requested_columns - {"emotion", "origin", "disguise"}
        )
    candidates = (build_training_set(task, task_labels) for task, task_labels in labels_by_task.items())
    training_sets = [
        examples for examples in candidates if examples and len(examples) >= acceptance_checks.MIN_CLIPS
    ]
    if not training_sets:
        raise CorpusError(
            f"There is nothing to learn here. "
            f"That takes {acceptance_checks.MIN_CLIPS} clips with two or more different "
            "labels in one column, and 5 clips for each word of your own."
        )
    return training_sets
