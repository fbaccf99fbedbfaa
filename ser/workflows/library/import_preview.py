"""The dry run of an import, which checks all that the import checks without encoding or storing anything."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from db.tables import Clip
from ser.audio.batch import process_sources
from ser.audio.channels import find_voices
from ser.audio.decode import Recording
from ser.corpora.clip_metadata import labels_to_metadata, select_extra_labels
from ser.corpora.corpus_scan import FileEntry, LabelMapping
from ser.corpora.sources import CorpusError, FileReaders
from ser.errors import AudioError, NoSpeechError
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.workflows.library.clips import hash_content
from ser.workflows.library.corpora import normalize_corpus_name
from ser.workflows.library.import_result import ImportResult
from ser.workflows.library.importing import has_disk_space, iter_span_recordings, resolve_file_spans
from ser.workflows.library.reimporting import find_stored_audio, read_corpus_for_store, relabel_stored_audio
from ser.workflows.library.splitting import SplitOptions, plan_recuts
from ser.workflows.store.transactions import read_transaction


@dataclass(frozen=True)
class FileCheck:
    """A decoded file's duration, and the number of voices in each of its spans, or in all of it if it has none."""

    duration_s: float
    voice_counts: list[int]


# The check of each file, or why it fails, by its path and its spans' times and channels.
type FileChecks = dict[tuple[str, tuple[tuple[float, float, int], ...]], FileCheck | str]


def preview_corpus(
    files: FileReaders,
    name: str,
    matching: LabelMapping | None = None,
    *,
    checks: FileChecks | None = None,
    options: SplitOptions | None = None,
    progress: ProgressCallback = ignore_progress,
) -> ImportResult:
    """Return what `add_corpus` would read, change and fail on.

    Each new file is decoded and searched for speech, only once in previews of the same `files` that share `checks`.
    """
    # The page previews files before the corpus has a name.
    name = name and normalize_corpus_name(name)
    checks = {} if checks is None else checks
    scan = read_corpus_for_store(files, name, matching)
    result = ImportResult(scan, failures=list(scan.failures))
    if scan.rejection_reason:
        return result
    options = options or SplitOptions()
    new_files = _preview_stored_files(files, name, options, result)
    keys = {
        path: (path, tuple((span.start_s, span.end_s, span.channel) for span in scan.entries[path].spans))
        for path in new_files
    }
    unchecked_paths = [path for path in new_files if keys[path] not in checks]
    outcomes = process_sources(
        partial(_check_file, scan.entries), ((path, files[path]()) for path in unchecked_paths)
    )
    for checked_count, (path, outcome) in enumerate(zip(unchecked_paths, outcomes, strict=True), 1):
        checks[keys[path]] = str(outcome) if isinstance(outcome, AudioError) else outcome
        progress(Progress(checked_count, len(unchecked_paths)))
    first_paths: dict[tuple[str, bool], str] = {}
    for path, (sha256, _) in new_files.items():
        entry = scan.entries[path]
        check = checks[keys[path]]
        if isinstance(check, str):
            result.failures.append(check)
            continue
        if not entry.spans and options.cuts_file(entry, check.duration_s) and any(check.voice_counts):
            scan.count_unused_transcript(path)
        else:
            unusable_count = len(check.voice_counts) - check.voice_counts.count(1)
            result.note_file_problems(path, check.duration_s, unusable_count, is_cut=bool(entry.spans))
        if (first_path := first_paths.setdefault((sha256, bool(entry.spans)), path)) != path:
            _preview_copy(path, first_path, name, result)
    sizes = [size for _, size in new_files.values()]
    if sizes and not has_disk_space(sum(sizes) + max(sizes)):
        result.failures.append("The disk is nearly full, so the import would stop before its end. Make room.")
    return result


def _preview_stored_files(
    files: FileReaders, name: str, options: SplitOptions, result: ImportResult
) -> dict[str, tuple[str, int]]:
    """Add the changes to stored files to `result`, and return each other file's SHA-256 and size, by path."""
    recut_paths = plan_recuts(files, name, options, result)
    result.notes += [
        f"{path} would be cut again, and its stored spans deleted." for path in sorted(recut_paths)
    ]
    new_files = {}
    for path, entry in result.parsed_corpus.entries.items():
        try:
            data = files[path]()
        except CorpusError as error:
            result.failures.append(str(error))
            continue
        with read_transaction() as session:
            existing = find_stored_audio(session, data, entry, split=options.split)
            if existing and path not in recut_paths:
                result.duplicate_count += 1
                relabel_stored_audio(session, existing, path, name, entry, result)
                session.rollback()
            else:
                new_files[path] = hash_content(data), len(data)
    return new_files


def _check_file(entries: dict[str, FileEntry], recording: Recording) -> FileCheck:
    spans = resolve_file_spans(entries[recording.name], recording)
    clips = iter_span_recordings(recording, spans) if spans else [recording]
    return FileCheck(recording.duration_s, list(map(_count_voices, clips)))


def _count_voices(recording: Recording) -> int:
    with suppress(NoSpeechError):
        return len(find_voices(recording))
    return 0


def _preview_copy(path: str, first_path: str, corpus: str, result: ImportResult) -> None:
    """Add to `result` what becomes of the labels of `path`, which has the same content as `first_path`."""
    entries = result.parsed_corpus.entries
    if entries[path].spans != entries[first_path].spans:
        result.relabelling.conflicts.append(f"{path} is a copy of {first_path}, whose spans stay.")
    first_labels = entries[first_path].labels
    first_clip = Clip(
        name=first_path,
        corpus=corpus,
        extra=select_extra_labels(first_labels),
        **vars(labels_to_metadata(first_labels)),
    )
    result.relabelling.merge_labels(first_clip, entries[path].labels, path, same_file=False)
