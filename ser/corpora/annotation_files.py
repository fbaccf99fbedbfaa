"""Applies annotation files to their recordings: Praat TextGrid, ELAN, Audacity labels and NIST RTTM."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from ser.audio.spans import LabelledSpan
from ser.corpora.corpus_scan import CorpusScan, attach_labels
from ser.corpora.file_finder import FileFinder
from ser.corpora.formats.audacity import read_audacity
from ser.corpora.formats.elan import read_elan
from ser.corpora.formats.rttm import read_rttm
from ser.corpora.formats.textgrid import read_textgrid
from ser.corpora.formats.tiers import SPAN_TIER, AnnotatedRecording, Tier
from ser.corpora.sources import CorpusError, FileReaders
from ser.corpora.speaker_names import (
    is_cluster_name,
    is_local_speaker,
    qualify_speaker,
    select_enumerated_speakers,
)
from ser.corpora.text_parsing import parse_channel
from ser.corpora.tier_roles import assign_tier_roles
from ser.corpora.tier_spans import build_tier_spans


def apply_annotation_files(files: FileReaders, scan: CorpusScan, finder: FileFinder) -> None:
    """Apply each unread annotation file. If a recording has several, the most expressive format gives its spans."""
    readers: dict[str, Callable[[bytes, str], list[AnnotatedRecording]]] = {
        ".textgrid": read_textgrid,
        ".eaf": read_elan,
        ".txt": partial(read_audacity, ignored=scan.ignored),
        ".rttm": partial(read_rttm, ignored=scan.ignored),
    }
    foreign_paths = []
    for suffix, read_recordings in readers.items():
        for path in sorted(scan.list_unread_paths(files, (suffix,)), key=partial(_is_detached, finder)):
            if suffix == ".txt" and not _find_media(finder, path, PurePosixPath(path).stem):
                _count_unmatched_labels(files, path, scan)
                continue
            recordings = read_recordings(files[path](), path)
            for recording in recordings:
                scan.read_paths.add(path)
                stems = [PurePosixPath(path).stem] if len(recordings) == 1 else []
                try:
                    audio_path, offset_s = _locate_recording(recording, stems, path, finder)
                except CorpusError as error:
                    scan.ignored.add(_count_annotations(recording), "annotation", "without a recording", path)
                    if not _is_in_export(path, files):
                        scan.failures.append(str(error))
                else:
                    if _apply_recording(recording, path, audio_path, offset_s, scan):
                        foreign_paths.append(audio_path)
    _qualify_enumerated_speakers(foreign_paths, scan)


def _qualify_enumerated_speakers(audio_paths: list[str], scan: CorpusScan) -> None:
    local_speakers = select_enumerated_speakers(
        (path, span.speaker) for path in audio_paths for span in scan.entries[path].spans
    )
    for path in audio_paths:
        entry = scan.entries[path]
        entry.spans = [
            replace(span, speaker=qualify_speaker(span.speaker, path))
            if span.speaker in local_speakers
            else span
            for span in entry.spans
        ]


def _is_detached(finder: FileFinder, path: str) -> bool:
    """Return whether `path` is not beside a recording of its name. One that is has the first claim to it."""
    directories = map(posixpath.dirname, _find_media(finder, path, PurePosixPath(path).stem))
    return posixpath.dirname(path) not in directories


def _is_in_export(path: str, files: FileReaders) -> bool:
    """Return whether `path` is among the annotations of an export, which holds the spans but not their recordings."""
    match = re.match(r"(|.*?/)annotations/", path)
    return match is not None and all(match[1] + name in files for name in ("metadata.csv", "README.md"))


def _count_unmatched_labels(files: FileReaders, path: str, scan: CorpusScan) -> None:
    """Count a text file that has no recording. It is no failure, since a listing of numbers also parses as labels."""
    with suppress(CorpusError):
        for recording in read_audacity(files[path](), path, scan.ignored):
            scan.read_paths.add(path)
            scan.ignored.add(_count_annotations(recording), "annotation", "without a recording", path)


def _count_annotations(recording: AnnotatedRecording) -> int:
    """Return the number of intervals. In a file with a span tier, each span counts once."""
    span_tiers = [tier for tier in recording.tiers if tier.name.partition(" (")[0] == SPAN_TIER]
    return sum(len(tier.intervals) for tier in span_tiers or recording.tiers)


def _locate_recording(
    recording: AnnotatedRecording, stems: list[str], path: str, finder: FileFinder
) -> tuple[str, float]:
    """Return the audio file that `recording` annotates, by `stems` or by its links, and the offset of its times."""
    offsets_s = recording.media_offsets_s
    references = [*stems, *offsets_s]
    matches = {reference: _find_media(finder, path, reference) for reference in references}
    audio_path = next((paths[0] for paths in matches.values() if len(paths) == 1), None)
    if audio_path is None:
        raise CorpusError(
            f"{path} needs one recording called {references[0]}, and there are {len(matches[references[0]])}."
        )
    linked_paths = [linked_path for reference in offsets_s for linked_path in matches[reference]]
    if linked_paths and audio_path not in linked_paths:
        raise CorpusError(
            f"{path} is named after {audio_path}, but annotates {linked_paths[0]}. Rename it, or correct its link."
        )
    # A recording that was renamed or converted has the offset of the first linked file.
    links = sorted(offsets_s, key=lambda reference: matches[reference] != [audio_path])
    return audio_path, offsets_s[links[0]] if links else 0


def _rename_foreign_span_tier(tier: Tier) -> Tier:
    """Rename a user's tier that is called "span". In Earmark's files, that tier holds only numbers."""
    word_count = sum(bool(interval.text) and not interval.text.isdigit() for interval in tier.intervals)
    is_foreign = tier.name == SPAN_TIER and 2 * word_count > len(tier.intervals)
    return replace(tier, name=f"{SPAN_TIER} (as given)") if is_foreign else tier


def _apply_recording(
    recording: AnnotatedRecording, path: str, audio_path: str, offset_s: float, scan: CorpusScan
) -> bool:
    """Add the spans of `recording` to `scan`. Return whether it has any, with speakers that Earmark did not write."""
    entry = scan.entries[audio_path]
    if entry.spans:
        scan.ignored.add(
            _count_annotations(recording), "annotation", "of a recording with spans from elsewhere", path
        )
        return False
    tiers = list(map(_rename_foreign_span_tier, recording.tiers))
    spans, file_cells = build_tier_spans(assign_tier_roles(tiers, path, scan), offset_s, path, scan.ignored)
    suffix = PurePosixPath(path).suffix
    is_rttm = suffix.lower() == ".rttm"
    # The readers of RTTM and Audacity add a span tier themselves.
    marker_tier = "channel" if suffix.lower() == ".txt" else SPAN_TIER
    is_earmark_export = not is_rttm and any(tier.name == marker_tier for tier in tiers)
    has_exact_speakers = is_earmark_export or recording.has_exact_speakers
    for span in spans:
        location = f"{path}, at {span.times.start_s:g} s,"
        channel = max(span.channel, parse_channel(span.cells.pop("channel", ""), location))
        # Earlier releases wrote no channel tier if every span was on the first channel.
        if is_earmark_export and suffix.lower() != ".txt":
            channel = max(channel, 0)
        labels = scan.parse_labels(span.cells, location, path)
        speaker = labels.get("speaker", "")
        if not has_exact_speakers and (is_local_speaker(speaker) or (is_rttm and is_cluster_name(speaker))):
            labels["speaker"] = qualify_speaker(speaker, audio_path)
        entry.spans.append(attach_labels(LabelledSpan(span.times.start_s, span.times.end_s, channel), labels))
    file_labels = scan.parse_labels(file_cells, path, path)
    scan.add_missing_labels(entry.labels, file_labels, path)
    if spans or file_labels:
        scan.sources[f"{suffix} files"] += len(spans) or 1
    return bool(spans) and not has_exact_speakers


def _find_media(finder: FileFinder, path: str, reference: str) -> list[str]:
    """Return the recordings that `reference` may denote. A linked path may be from another computer."""
    directory = posixpath.dirname(path)
    return finder.find_paths(directory, reference) or finder.find_paths(
        directory, re.split(r"[/\\]", reference)[-1]
    )
