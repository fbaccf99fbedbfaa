"""Cutting long recordings into spans on import, and cutting stored ones again."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
from sqlalchemy.orm import Session

from db import models, recordings, studies
from db.tables import Clip
from db.tables import Recording as RecordingRow
from ser.analysis.diarization import MAX_SPEAKERS
from ser.analysis.proposals import OVERLAP_COLUMN, propose_spans
from ser.audio.decode import Recording
from ser.audio.spans import LabelledSpan
from ser.corpora.clip_metadata import METADATA_COLUMNS, Labels
from ser.corpora.corpus_scan import FileEntry, select_inherited_labels
from ser.corpora.sources import CorpusError, FileReaders
from ser.errors import NoSpeechError
from ser.learning.training_set import Provenance
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime import serialization
from ser.workflows.library.clips import hash_content
from ser.workflows.library.import_result import ImportResult
from ser.workflows.library.reimporting import SPLIT_THRESHOLD_S
from ser.workflows.store.transactions import read_transaction


@dataclass(frozen=True)
class SplitOptions:
    """How an import cuts long recordings.

    Attributes:
        split: Whether to cut those that come without spans.
        speakers: The number of speakers in each, or None to estimate it.
        recut: Whether to replace the spans of stored recordings even if labels or votes are lost with them.
    """

    split: bool = False
    speakers: int | None = None
    recut: bool = False

    def __post_init__(self) -> None:
        if self.speakers is not None and not 1 <= self.speakers <= MAX_SPEAKERS:
            raise CorpusError(f"speakers must be from 1 to {MAX_SPEAKERS}, got {self.speakers}.")
        if self.speakers is not None and not self.split:
            raise CorpusError("--speakers applies only with --split.")

    def cuts_file(self, entry: FileEntry, duration_s: float) -> bool:
        return bool(entry.spans) or (self.split and duration_s >= SPLIT_THRESHOLD_S)


def propose_labelled_spans(recording: Recording, labels: Labels, speakers: int | None) -> list[LabelledSpan]:
    """Propose spans for a recording with the file labels `labels`.

    Unless `speakers` says otherwise, a file with a `speaker` label has that one speaker. Other speakers are named
    after the file.
    """
    only_speaker = labels.get("speaker") if speakers in (None, 1) else None
    try:
        spans = propose_spans(recording, load_pretrained_bundle(), speakers=1 if only_speaker else speakers)
    except NoSpeechError:
        return []
    prefix = _get_speaker_prefix(recording.name)
    return [replace(span, speaker=only_speaker or prefix + span.speaker) for span in spans]


def _get_speaker_prefix(path: str) -> str:
    return f"{PurePosixPath(path).with_suffix('')}-"


def plan_recuts(files: FileReaders, corpus: str, options: SplitOptions, result: ImportResult) -> set[str]:
    """Return the paths of the stored recordings to cut again, and add their stored file labels to their entries."""
    paths: set[str] = set()
    if not (options.recut or options.speakers):
        return paths
    for path, entry in result.parsed_corpus.entries.items():
        # An unreadable file is reported when it is imported.
        with suppress(CorpusError), read_transaction() as session:
            if not (stored := find_recut_target(session, files[path](), entry, options)):
                continue
            if obstacle := find_recut_obstacle(session, stored, corpus, options):
                result.failures.append(obstacle)
            else:
                entry.labels = stored.imported | entry.labels
                paths.add(path)
    return paths


def find_recut_target(
    session: Session, data: bytes, entry: FileEntry, options: SplitOptions
) -> RecordingRow | None:
    """Return the stored recording with the content `data`, if it must be split into spans again.

    That is so if `options.recut` is set, or if `options.speakers` differs from its stored number of speakers.
    """
    stored = recordings.find_recording_by_hash(session, hash_content(data))
    if stored is None or not options.cuts_file(entry, stored.duration_s):
        return None
    if options.recut:
        return stored
    speaker_count = len({clip.speaker for _, clip in recordings.list_spans(session, stored.id)})
    return None if entry.spans or options.speakers in (None, speaker_count) else stored


def find_recut_obstacle(session: Session, stored: RecordingRow, corpus: str, options: SplitOptions) -> str:
    """Return why an import into `corpus` must not replace the spans of `stored`, or "" if it may."""
    if stored.corpus != corpus:
        return f"{stored.name} is in the corpus {stored.corpus}, so it keeps its cuts."
    if options.recut or not _has_manual_work(session, stored):
        return ""
    return (
        f"{stored.name} keeps its cuts, since its spans have labels or are in use. To discard those, "
        "use --recut, or “Cut it again” in the Library."
    )


def _has_manual_work(session: Session, stored: RecordingRow) -> bool:
    """Return whether anything depends on the spans of `stored` that cutting it again would not restore."""
    span_clips = [clip for _, clip in recordings.list_spans(session, stored.id)]
    training_ids = (
        serialization.deserialize(Provenance, version.sources).clip_ids
        for version in models.list_versions(session)
        if version.sources
    )
    return (
        bool(recordings.list_study_ids(session, stored.id))
        or any(clip.published or not _has_proposed_labels(clip, stored) for clip in span_clips)
        or any(studies.list_clip_items(session, clip.id) for clip in span_clips)
        or any(np.isin(clip_ids, [clip.id for clip in span_clips]).any() for clip_ids in training_ids)
    )


def _has_proposed_labels(clip: Clip, stored: RecordingRow) -> bool:
    """Return whether the span `clip` has only its file's labels and those that `propose_labelled_spans` gave it."""
    labels = {column: value for column in METADATA_COLUMNS if (value := getattr(clip, column))} | clip.extra
    proposed_labels = {column: labels[column] for column in labels.keys() & {"speaker", OVERLAP_COLUMN}}
    speaker = clip.speaker or ""
    has_proposed_speaker = speaker == stored.imported.get("speaker") or re.fullmatch(
        rf"{re.escape(_get_speaker_prefix(stored.name))}\d", speaker
    )
    expected_labels = select_inherited_labels(stored.imported) | proposed_labels
    return bool(has_proposed_speaker) and labels == clip.imported == expected_labels
