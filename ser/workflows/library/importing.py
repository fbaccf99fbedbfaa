"""Importing a directory or zip file of clips and long recordings, with their labels."""

import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy.orm import Session

from db import clips, recordings
from db.sqlite import Sqlite
from db.tables import Clip, ClipEmbedding
from db.tables import Recording as RecordingRow
from ser.analysis.feature_tables import select_distinct_channels
from ser.audio.batch import process_sources
from ser.audio.decode import Recording
from ser.audio.spans import LabelledSpan
from ser.corpora.clip_metadata import labels_to_metadata, select_extra_labels
from ser.corpora.corpus_scan import (
    FileEntry,
    LabelMapping,
    merge_span_labels,
)
from ser.corpora.sources import CorpusError, FileReaders
from ser.corpora.span_bounds import resolve_spans
from ser.errors import AudioError, OutOfMemoryError
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.runtime.memory import translate_memory_errors
from ser.runtime.parallel import parallel_map
from ser.runtime.progress import Progress, ProgressCallback
from ser.workflows.erasure.cascade import cascade_erasure
from ser.workflows.library.clips import NewClip, hash_content, store_clip, try_compute_embedding
from ser.workflows.library.corpora import normalize_corpus_name
from ser.workflows.library.import_result import ImportResult
from ser.workflows.library.recordings import (
    ORIGINAL_FILE_BLOCK,
    add_span,
    compress_blocks,
    read_original_file,
)
from ser.workflows.library.reimporting import (
    SPLIT_THRESHOLD_S,
    find_stored_audio,
    read_corpus_for_store,
    relabel_stored_audio,
    to_bounds,
)
from ser.workflows.library.splitting import (
    SplitOptions,
    find_recut_obstacle,
    find_recut_target,
    plan_recuts,
    propose_labelled_spans,
)
from ser.workflows.store.corpus_references import detach_deleted_corpora
from ser.workflows.store.transactions import StoreError, get_database, read_transaction, write_transaction

# An import leaves this much disk space free for votes.
_RESERVED_BYTES = 500 * 2**20


@dataclass(frozen=True)
class _EncodedFile:
    """An encoded file. A whole clip has one embedding; a recording has one for each span, and audio blocks."""

    duration_s: float
    embeddings: list[bytes | None]
    spans: list[LabelledSpan] = field(default_factory=list)
    blocks: list[tuple[int, int, bytes]] = field(default_factory=list)


def has_disk_space(byte_count: int) -> bool:
    store = get_database()
    return (
        not isinstance(store, Sqlite)
        or shutil.disk_usage(store.file.parent).free >= byte_count + _RESERVED_BYTES
    )


def add_corpus(
    files: FileReaders,
    name: str,
    *,
    matching: LabelMapping | None = None,
    split: bool = False,
    speakers: int | None = None,
    recut: bool = False,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> ImportResult:
    """Store each audio file. Each is saved as soon as it is encoded, so an import that is run again resumes.

    With `split`, long recordings that come without spans are cut at pauses and changes of speaker.
    `SplitOptions` describes `speakers` and `recut`.
    Encoding runs on every core, or on the Dask cluster at `scheduler`.
    """
    options = SplitOptions(split, speakers, recut)
    name = normalize_corpus_name(name)
    parsed_corpus = read_corpus_for_store(files, name, matching)
    if parsed_corpus.rejection_reason:
        raise CorpusError(parsed_corpus.rejection_reason)
    # A run may still name a corpus that no longer exists, and must not come to refer to this one.
    with write_transaction() as session:
        detach_deleted_corpora(session)
    result = ImportResult(parsed_corpus, failures=list(parsed_corpus.failures))
    outcomes: dict[str, list[int] | str] = {}  # the ids of a file's clips, or why it failed
    recut_paths = plan_recuts(files, name, options, result)
    in_flight: deque[tuple[str, bytes]] = deque()

    def record_outcome(path: str, outcome: list[int] | str) -> None:
        outcomes[path] = outcome
        if progress:
            progress(Progress(len(outcomes), len(parsed_corpus.entries)))

    def reimport_file(path: str, data: bytes) -> list[int] | None:
        """Relabel a file that is already stored and return its clip ids. Return None for a new file."""
        with read_transaction() as session:
            if find_stored_audio(session, data, parsed_corpus.entries[path], split=split) is None:
                return None
        with write_transaction() as session:
            existing = find_stored_audio(session, data, parsed_corpus.entries[path], split=split)
            clip_ids = (
                relabel_stored_audio(session, existing, path, name, parsed_corpus.entries[path], result)
                if existing
                else None
            )
        result.duplicate_count += len(clip_ids or ())
        return clip_ids

    def iter_new_files() -> Iterator[tuple[str, bytes]]:
        for path in parsed_corpus.entries:
            try:
                with translate_memory_errors(path):
                    data = files[path]()
            except (CorpusError, OutOfMemoryError) as error:
                record_outcome(path, str(error))
                continue
            if path not in recut_paths and (clip_ids := reimport_file(path, data)) is not None:
                record_outcome(path, clip_ids)
            else:
                in_flight.append((path, data))
                yield path, data

    segmented_entries = {
        path: entry
        for path, entry in parsed_corpus.entries.items()
        if entry.spans or (split and entry.labels)
    }
    for encoded in process_sources(
        partial(_encode_file, segmented_entries, options), iter_new_files(), scheduler=scheduler
    ):
        path, data = in_flight.popleft()
        try:
            with translate_memory_errors(path):
                if isinstance(encoded, AudioError):
                    record_outcome(path, str(encoded))
                else:
                    record_outcome(path, _store_file(data, encoded, path, name, options, result))
        except OutOfMemoryError as error:
            record_outcome(path, str(error))

    for outcome in map(outcomes.__getitem__, parsed_corpus.entries):
        if isinstance(outcome, str):
            result.failures.append(outcome)
        else:
            result.clip_ids += outcome
    result.clip_ids = list(dict.fromkeys(result.clip_ids))
    return result


def recut_recording(
    recording_id: int, speakers: int | None, progress: ProgressCallback | None = None
) -> ImportResult:
    """Replace a stored recording's spans with proposed ones. The labels and votes of the old spans are deleted."""
    with read_transaction() as session:
        stored = session.get(RecordingRow, recording_id)
    if stored is None:
        raise CorpusError("This recording has been deleted or cut again.")
    if stored.duration_s < SPLIT_THRESHOLD_S:
        raise CorpusError(
            f"{stored.name} lasts {stored.duration_s:.1f} s. Recordings are cut from {SPLIT_THRESHOLD_S} s."
        )
    _, data = read_original_file(recording_id)
    files = {stored.name: lambda: data}
    return add_corpus(files, stored.corpus, split=True, speakers=speakers, recut=True, progress=progress)


def resolve_file_spans(entry: FileEntry, recording: Recording) -> list[LabelledSpan]:
    """Like `resolve_spans`, but raises an `AudioError`, which fails only this file."""
    try:
        return resolve_spans(entry.spans, recording)
    except CorpusError as error:
        raise AudioError(str(error)) from error


def iter_span_recordings(recording: Recording, spans: list[LabelledSpan]) -> Iterator[Recording]:
    for span in spans:
        yield Recording(recording.name, (span.slice_waveform(recording.channels[span.channel]),))


def _encode_file(entries: dict[str, FileEntry], options: SplitOptions, recording: Recording) -> _EncodedFile:
    entry = entries.get(recording.name, FileEntry())
    if not options.cuts_file(entry, recording.duration_s):
        return _EncodedFile(recording.duration_s, [try_compute_embedding(recording)])
    spans = resolve_file_spans(entry, recording) or propose_labelled_spans(
        recording, entry.labels, options.speakers
    )
    used_channels = {span.channel for span in spans} | select_distinct_channels(recording).keys()
    span_recordings = iter_span_recordings(recording, spans)
    blocks = compress_blocks({channel: recording.channels[channel] for channel in sorted(used_channels)})
    return _EncodedFile(
        recording.duration_s, list(parallel_map(try_compute_embedding, span_recordings)), spans, list(blocks)
    )


def _store_file(
    data: bytes, encoded: _EncodedFile, path: str, corpus: str, options: SplitOptions, result: ImportResult
) -> list[int]:
    size = len(data) + sum(len(block) for *_, block in encoded.blocks)
    if not has_disk_space(2 * size):
        raise StoreError(
            f"The disk is nearly full, so the import stopped after {result.added_count} new clips. "
            "Make room and import again: it will resume."
        )
    entry = result.parsed_corpus.entries[path]
    with write_transaction() as session:
        # Someone may have labelled the old spans while the new ones were being encoded.
        replaced = find_recut_target(session, data, entry, options) if encoded.blocks else None
        is_recut = replaced is not None and not find_recut_obstacle(session, replaced, corpus, options)
        if replaced and is_recut:
            recordings.remove_recording(session, replaced.id)
        # This import or another may have stored the same file while it was being encoded.
        if existing := find_stored_audio(session, data, entry, split=bool(encoded.blocks)):
            clip_ids = relabel_stored_audio(session, existing, path, corpus, entry, result)
            result.duplicate_count += len(clip_ids)
            return clip_ids
        if encoded.blocks:
            added_clips = _add_recording(session, data, encoded, path, corpus, entry)
            if is_recut:
                cascade_erasure(session)
            if clips.find_clip_by_hash(session, hash_content(data)):
                result.notes.append(f"{path} is also stored whole, as a clip.")
        else:
            new_clip = NewClip(data, encoded.duration_s, encoded.embeddings[0])
            clip = store_clip(
                session, new_clip, path, corpus, labels_to_metadata(entry.labels), contributed=False
            )
            clip.extra = select_extra_labels(entry.labels)
            clip.imported = entry.labels
            added_clips = [clip]
    result.added_count += len(added_clips)
    result.recording_count += bool(encoded.blocks)
    if encoded.blocks and not entry.spans:
        result.parsed_corpus.count_unused_transcript(path)
    result.note_file_problems(
        path, encoded.duration_s, encoded.embeddings.count(None), is_cut=bool(encoded.blocks)
    )
    return [clip.id for clip in added_clips]


def _add_recording(
    session: Session, data: bytes, encoded: _EncodedFile, path: str, corpus: str, entry: FileEntry
) -> list[Clip]:
    channels = sorted({channel for channel, *_ in encoded.blocks})
    source = RecordingRow(
        sha256=hash_content(data),
        name=path,
        corpus=corpus,
        duration_s=encoded.duration_s,
        channels=channels,
    )
    source.imported = entry.labels
    recordings.add_recording(session, source, [*encoded.blocks, (0, ORIGINAL_FILE_BLOCK, data)])
    added_clips = []
    for span, embedding in zip(encoded.spans, encoded.embeddings, strict=True):
        labels = merge_span_labels(entry, span)
        clip = add_span(session, source, *to_bounds(span), labels)
        added_clips.append(clip)
        clip.imported = labels
        if embedding:
            session.add(ClipEmbedding(clip_id=clip.id, encoder=PRETRAINED_LAYOUT.version, data=embedding))
    return added_clips
