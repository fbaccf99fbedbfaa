"""Auditing a directory or a zip file, without a store."""

import logging
import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np

from ser.array_types import Embedding
from ser.audio.batch import process_sources
from ser.audio.decode import Recording
from ser.corpora.corpus_scan import LabelMapping
from ser.corpora.sources import CorpusError
from ser.errors import AudioError
from ser.features.duplicates import PackedFingerprint, compute_packed_fingerprint, find_duplicate_groups
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.blas import limit_blas_threads
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.workflows.audit.findings import audit_measured_corpus, list_required_groups
from ser.workflows.audit.labels import select_label_columns
from ser.workflows.audit.measurements import EncodedClips, MeasuredCorpus, MissingSpeech, encode_clip
from ser.workflows.audit.results import Audit
from ser.workflows.evaluation.labelled_files import LabelledFiles, open_labelled_files

_log = logging.getLogger(__name__)


@limit_blas_threads()
def audit(
    path: str | os.PathLike[str],
    *,
    learn: Collection[str] | None = None,
    matching: LabelMapping | None = None,
    report: Callable[[str], object] = _log.warning,
    progress: ProgressCallback = ignore_progress,
) -> Audit:
    """Find a corpus's likely wrong labels, duplicates, voices with two ids and clips without speech.

    Nothing is changed or stored.

    Args:
        path: A directory or zip file of audio, with labels in a table or in the names of its files or directories.
        learn: The label columns to check. Default: every column of categories that `train` would learn.
        matching: How the table's columns and words map to Earmark's, where that is not evident.
        report: Called with a message for each file or row that is left out. Default: log a warning.
        progress: Called with the fraction of the clips that is encoded, from 0 to 1.

    Returns:
        A frozen `Audit`, which is a sequence of findings, likeliest first. Each has a `kind` ("label", "duplicate",
        "speaker" or "no_speech"), its `files`, and a `score` from 0 to 1.

    Raises:
        EarmarkError: The corpus or all of its clips cannot be read, or it lacks a column of `learn`.

    Example:
        >>> import ser
        >>> result = ser.audit("mislabelled")
        >>> finding = next(finding for finding in result if finding.kind == "label")
        >>> finding.files, finding.label, finding.suggestion
        (('audio/sad-3.wav',), 'happy', 'sad')
    """
    with open_labelled_files(Path(path), matching, report) as files:
        columns = select_label_columns(files.clips, learn)
        corpus = measure_files(files, list_required_groups(columns), report, progress)
    return audit_measured_corpus(corpus, columns, load_pretrained_bundle())


def measure_files(
    files: LabelledFiles,
    groups: Collection[str],
    report: Callable[[str], object] = _log.warning,
    progress: ProgressCallback = ignore_progress,
) -> MeasuredCorpus:
    """Decode each clip once, for its fingerprint and for the encoders behind `groups`."""
    clips = files.clips
    fingerprints: list[PackedFingerprint | None] = [None] * len(clips)
    encoded = EncodedClips()
    results = process_sources(partial(_measure_recording, groups=groups), files.iter_sources(clips))
    for index, result in enumerate(results):
        if isinstance(result, AudioError):
            report(str(result))
            encoded.add_result(index, result)
        else:
            fingerprints[index] = result[0]
            encoded.add_result(index, result[1])
        progress(Progress(index + 1, len(clips)))
    if len(encoded.skipped) == len(clips):
        raise CorpusError(f"None of the clips of {files.name} can be read. {encoded.skipped[0]}")
    return MeasuredCorpus(
        files.name,
        clips,
        list(encoded.embeddings),
        lambda indices: np.array([encoded.embeddings[index] for index in indices]),
        encoded.missing_speech,
        find_duplicate_groups(fingerprints),
        [*files.failures, *encoded.skipped],
    )


def _measure_recording(
    recording: Recording, groups: Collection[str]
) -> tuple[PackedFingerprint, Embedding | MissingSpeech]:
    # A stored clip's fingerprint is also that of its loudest channel.
    fingerprint = compute_packed_fingerprint(max(recording.channels, key=partial(np.std, dtype=np.float32)))
    return fingerprint, encode_clip(recording, load_pretrained_bundle(), groups)
