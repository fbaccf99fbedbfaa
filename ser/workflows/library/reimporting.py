"""Finding the files of an import that are already stored, and updating their labels."""

from collections.abc import Sequence

from sqlalchemy import Row
from sqlalchemy.orm import Session

from db import clips, recordings
from db.tables import Clip, ClipSpan
from db.tables import Recording as RecordingRow
from ser.audio.decode import DEFAULT_LIMITS
from ser.audio.spans import LabelledSpan
from ser.corpora.clip_metadata import Labels
from ser.corpora.corpus_scan import (
    CorpusScan,
    FileEntry,
    LabelMapping,
    merge_span_labels,
    select_inherited_labels,
)
from ser.corpora.labelled_files import read_corpus
from ser.corpora.sources import CorpusError, FileReaders
from ser.corpora.span_bounds import fit_spans
from ser.corpora.speaker_names import select_speaker_spellings
from ser.workflows.library.clips import hash_content
from ser.workflows.library.import_result import ImportResult
from ser.workflows.library.relabelling import set_labels
from ser.workflows.store.transactions import read_transaction

SPLIT_THRESHOLD_S = 15
type _StoredSpans = Sequence[Row[ClipSpan, Clip]]
# A stored clip, its new labels, and its name in messages.
type _LabelUpdate = tuple[Clip, Labels, str]


def to_bounds(span: LabelledSpan) -> tuple[int, int, int]:
    return span.channel, round(1000 * span.start_s), round(1000 * span.end_s)


def read_corpus_for_store(files: FileReaders, name: str, matching: LabelMapping | None) -> CorpusScan:
    """Read `files`, and spell each speaker as in the files that the corpus `name` has from other imports."""
    scan = read_corpus(files, matching)
    with read_transaction() as session:
        reimported_span_ids = {
            clip.id
            for recording in recordings.list_by_corpora(session, [name])
            if recording.name in scan.entries
            for _, clip in recordings.list_spans(session, recording.id)
        }
        speakers = [
            clip.speaker
            for clip in clips.list_approved_clips(session, [name])
            if clip.speaker and clip.name not in scan.entries and clip.id not in reimported_span_ids
        ]
    scan.respell_speakers(select_speaker_spellings(speakers))
    return scan


def find_stored_audio(
    session: Session, data: bytes, entry: FileEntry, *, split: bool = False
) -> Clip | RecordingRow | None:
    """Return the stored recording or clip with the content `data`, or None.

    A whole clip does not count if `entry` has spans, or if `split` is set and the clip is long enough to split.
    """
    sha256 = hash_content(data)
    clip = clips.find_clip_by_hash(session, sha256)
    is_clip_sufficient = clip and not entry.spans and not (split and clip.duration_s >= SPLIT_THRESHOLD_S)
    return recordings.find_recording_by_hash(session, sha256) or (clip if is_clip_sufficient else None)


def relabel_stored_audio(
    session: Session,
    existing: Clip | RecordingRow,
    path: str,
    corpus: str,
    entry: FileEntry,
    result: ImportResult,
) -> list[int]:
    """Apply the labels of `entry` to a stored file, and return the ids of its clips.

    A recording keeps its spans. Those with the same times as a span in `entry` get that span's labels.
    """
    same_file = (existing.corpus, existing.name) == (corpus, path)
    if isinstance(existing, Clip):
        updates = [(existing, entry.labels, path)]
        result.paths[existing.id] = path
    else:
        stored_spans = recordings.list_spans(session, existing.id)
        if entry.spans:
            updates = _match_stored_spans(existing, stored_spans, path, entry, result)
        elif same_file:
            updates = _list_inherited_updates(existing, stored_spans, select_inherited_labels(entry.labels))
        else:
            updates = []
        if same_file:
            existing.imported = existing.imported | entry.labels
    for clip, labels, name in updates:
        set_labels(clip, result.relabelling.merge_labels(clip, labels, name, same_file=same_file))
        if same_file:
            clip.imported = (clip.imported or {}) | labels
    return [existing.id] if isinstance(existing, Clip) else [clip.id for _, clip in stored_spans]


def _match_stored_spans(
    recording: RecordingRow, stored_spans: _StoredSpans, path: str, entry: FileEntry, result: ImportResult
) -> list[_LabelUpdate]:
    """Pair each span of `entry` with the stored one of the same times and, if it states one, the same channel."""
    try:
        spans = fit_spans(entry.spans, path, recording.duration_s, DEFAULT_LIMITS.max_channels)
    except CorpusError:
        spans = []
    clips_by_bounds = {
        (channel, span.start_ms, span.end_ms): clip
        for span, clip in stored_spans
        for channel in (-1, span.channel)
    }
    updates = [
        (clip, merge_span_labels(entry, span), clip.name)
        for span in spans
        if (clip := clips_by_bounds.get(to_bounds(span)))
    ]
    if unmatched_count := len(entry.spans) - len(updates):
        result.relabelling.conflicts.append(
            f"{path} is in the store with other cuts, so {unmatched_count} of its spans are left out. "
            "To take them in place of the stored ones, use --recut, or delete it first."
        )
    return updates


def _list_inherited_updates(
    recording: RecordingRow, stored_spans: _StoredSpans, labels: Labels
) -> list[_LabelUpdate]:
    """Pass each changed label of the whole file to the spans that were imported without a value of their own."""
    return [
        (
            clip,
            {
                column: value
                for column, value in labels.items()
                if value
                != recording.imported.get(column)
                == (clip.imported or recording.imported).get(column)
            },
            clip.name,
        )
        for _, clip in stored_spans
    ]
