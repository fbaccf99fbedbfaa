"""The clips of an export: which they are, their rows of metadata.csv, their splits and their audio files."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from db import clips, recordings
from db.tables import Clip, Recording
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.corpora.clip_metadata import METADATA_COLUMNS, casefold_text
from ser.corpora.splits import assign_splits
from ser.crowd.questions import StudyError
from ser.learning.features import extract_training_features
from ser.learning.reference import load_reference
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.workflows.labels.clip_labels import Consensus, compute_consensus
from ser.workflows.labels.results import StudyResults
from ser.workflows.library.clips import PLAYBACK_RATE, iter_stored_embeddings
from ser.workflows.library.corpora import check_corpus_exists
from ser.workflows.library.duplicates import find_duplicate_files
from ser.workflows.library.feature_cache import to_audio_file
from ser.workflows.library.recordings import iter_clip_files, to_span
from ser.workflows.store.transactions import read_transaction
from ser.workflows.studies.speakers import get_recording_approvals

_SOURCE_COLUMNS = ("source", "start_s", "end_s")
# Every audio loader reads these; any other file is exported as WAV.
_PORTABLE_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus")


@dataclass(frozen=True)
class ExportedClip:
    """A clip with its row of metadata.csv. `source` is a span's recording, and `consensus` is keyed by column."""

    clip: Clip
    source: Recording | None
    consensus: dict[str, Consensus]
    row: dict[str, Any]


def make_audio_path(clip_id: int, name: str, split: str = "") -> str:
    """Return a numbered path, because loaders infer splits and labels from names and users' names may be unsafe."""
    suffix = PurePosixPath(name).suffix.lower()
    file_name = f"{int(clip_id):06d}{suffix if suffix in _PORTABLE_SUFFIXES else '.wav'}"
    return str(PurePosixPath("audio", split, file_name))


def list_study_clip_ids(study_results: StudyResults) -> set[int]:
    """Return the ids of the clips that a study plays, and of those that its speakers recorded."""
    items = study_results.items
    clip_ids = {int(clip_id) for clip_id in [*items.clip_id, *items.other_clip_id.dropna()]}
    if study_results.study.design.prompts:
        clip_ids.update(get_recording_approvals(study_results.study))
    return clip_ids


def read_exported_clips(
    all_results: Sequence[StudyResults], *, whole_store: bool, corpus: str | None = None
) -> list[ExportedClip]:
    """Return the approved clips of the studies, or of the `whole_store`, restricted to `corpus` if it is given."""
    consensus = compute_consensus(all_results)
    assisted_ids = {
        study_results.items.clip_id[item]
        for study_results in all_results
        for item in study_results.votes.query("assisted and status == 'counted'")["item"]
    }
    study_clip_ids = set() if whole_store else set().union(*map(list_study_clip_ids, all_results))
    with read_transaction() as session:
        if corpus is not None:
            check_corpus_exists(session, corpus)
        sources = recordings.read_span_sources(session)
        approved_clips = clips.list_approved_clips(session, None if corpus is None else [corpus])
    exported_clips = []
    for clip in approved_clips:
        if not (whole_store or clip.id in study_clip_ids):
            continue
        span, source = sources.get(clip.id, (None, None))
        clip_consensus = {
            to_consensus_column(key): by_clip[clip.id]
            for key, by_clip in consensus.items()
            if clip.id in by_clip
        }
        row: dict[str, Any] = {
            "file_name": make_audio_path(clip.id, clip.name),
            "corpus": clip.corpus,
            "original_name": clip.name,
        }
        row |= {column: getattr(clip, column) for column in METADATA_COLUMNS}
        row |= {"intended_emotion": clip.emotion} | {
            column: value.label for column, value in clip_consensus.items()
        }
        row |= {"assisted": clip.id in assisted_ids}
        if span and source:
            row |= {"source": source.name} | vars(to_span(span)) | {"channel": span.channel + 1}
        extra = dict(clip.extra)
        # A clip that was imported from an export has these two among its extra columns.
        if extra.get("assisted", "").casefold() in ("true", "false"):
            row["assisted"] |= extra.pop("assisted").casefold() == "true"
        if "original_name" in extra and "intended_emotion" in extra:
            row["intended_emotion"] = extra.pop("intended_emotion")
        for column, value in extra.items():
            row[_find_free_column(row, column)] = value
        row |= {column: row.get(column) for column in _SOURCE_COLUMNS}
        exported_clips.append(ExportedClip(clip, source, clip_consensus, row))
    return exported_clips


def to_consensus_column(question_key: str) -> str:
    """Return the column of a question's consensus, which replaces `emotion` but never `origin` or `disguise`."""
    return f"heard_{question_key}" if question_key in ("origin", "disguise") else question_key


def _find_free_column(row: Mapping[str, object], column: str) -> str:
    """Return a name under which the imported `column` overwrites nothing in `row`, nor a loader's audio column."""
    while column in row or column == "audio":
        column = f"imported_{column}"
    return column


def split_clips(exported_clips: Sequence[ExportedClip], shares: Mapping[str, float]) -> list[ExportedClip]:
    """Return `exported_clips` with a `split` column, and with their files in a directory for each split."""
    labels = {item.clip.id: item.row["emotion"] or item.row["origin"] or "" for item in exported_clips}
    duplicates = find_duplicate_files([to_audio_file(item.clip) for item in exported_clips])
    duplicate_ids = ([exported_clips[index].clip.id for index in group.indices] for group in duplicates)
    splits = assign_splits(labels, [*_iter_speaker_groups(exported_clips), *duplicate_ids], shares)
    split_items = []
    for item in exported_clips:
        row = dict(item.row)
        if "split" in row:
            row[_find_free_column(row, "split")] = row["split"]
        row["split"] = splits[item.clip.id]
        row["file_name"] = make_audio_path(item.clip.id, item.clip.name, row["split"])
        split_items.append(replace(item, row=row))
    return split_items


def _iter_speaker_groups(exported_clips: Sequence[ExportedClip]) -> Iterator[list[int]]:
    """Yield the ids of the clips that may be one person's: by speaker, or without one by recording and by voice."""
    unnamed = [item for item in exported_clips if not item.clip.speaker]
    yield from _group_ids(
        (item.clip.id, casefold_text(item.clip.speaker)) for item in exported_clips if item.clip.speaker
    )
    yield from _group_ids((item.clip.id, item.source.id) for item in unnamed if item.source)
    if not unnamed:
        return
    with read_transaction() as session:
        encoded_ids = set(clips.list_clip_ids(session, PRETRAINED_LAYOUT.version))
    if speakers := {
        item.clip.id: item.clip.speaker for item in exported_clips if item.clip.id in encoded_ids
    }:
        features = extract_training_features(
            speakers, iter_stored_embeddings, load_pretrained_bundle(), load_reference(), (), {}
        )
        yield from _group_ids(zip(features.clip_ids.tolist(), features.groups.tolist(), strict=True))


def _group_ids(keyed_ids: Iterable[tuple[int, Hashable]]) -> Iterable[list[int]]:
    groups = defaultdict(list)
    for clip_id, key in keyed_ids:
        groups[key].append(clip_id)
    return groups.values()


def iter_audio_files(exported_clips: Sequence[ExportedClip]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the content of each clip's file."""
    for item, data in zip(
        exported_clips, iter_clip_files([item.clip.id for item in exported_clips]), strict=True
    ):
        # The tables that are already written describe the clip, and its deletion may be a withdrawal of consent.
        if data is None:
            raise StudyError(f"{item.clip.name} was deleted during the export. Export again.")
        if not item.clip.name.lower().endswith(_PORTABLE_SUFFIXES):
            channels = decode(data, rate=PLAYBACK_RATE).channels
            data = to_wav(np.stack(channels, dtype=np.float32), rate=PLAYBACK_RATE)
        yield item.row["file_name"], data
