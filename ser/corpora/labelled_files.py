"""Matches a corpus's audio files with the labels from its layout, its tables and its annotation files."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial

from ser.audio.decode import Recording, decode
from ser.audio.encode import to_wav
from ser.audio.spans import LabelledSpan
from ser.corpora.annotation_files import apply_annotation_files
from ser.corpora.clip_metadata import Labels
from ser.corpora.corpus_scan import CorpusScan, FileEntry, LabelMapping, merge_span_labels
from ser.corpora.file_finder import FileFinder
from ser.corpora.layouts import exclude_extra_audio, read_layout
from ser.corpora.sources import CorpusError, CorpusFiles, FileReaders, is_audio
from ser.corpora.span_bounds import resolve_spans
from ser.corpora.speaker_names import select_speaker_spellings
from ser.corpora.table_labels import apply_tables
from ser.errors import AudioError


def read_corpus(files: FileReaders, mapping: LabelMapping | None = None) -> CorpusScan:
    """Collect the labels of the audio in `files`. Annotation files and tables take precedence over the layout.

    Each file, row and annotation is either read or counted in the result's `ignored`.
    """
    audio_paths = [path for path, read in files.items() if is_audio(path, read)]
    scan = CorpusScan(
        mapping or LabelMapping(), {path: FileEntry() for path in exclude_extra_audio(audio_paths)}
    )
    scan.read_paths.update(audio_paths)
    for path in audio_paths:
        if path not in scan.entries:
            scan.ignored.add(
                1, "file", "that the publisher ships as a copy or a whole dialogue", _get_directory(path)
            )
    try:
        if not scan.entries:
            raise CorpusError(
                "There are no audio files here. Give a folder or a zip with WAV, FLAC, MP3 or the like."
            )
        finder = FileFinder(scan.entries)
        read_layout(files, scan)
        apply_tables(files, scan, finder)
        apply_annotation_files(files, scan, finder)
    except CorpusError as error:
        scan.rejection_reason = str(error)
    else:
        _count_unread_files(files, scan)
        for path, entry in scan.entries.items():
            if len(entry.spans) > 1:
                scan.count_unused_transcript(path)
    scan.respell_speakers(select_speaker_spellings(scan.iter_speakers()))
    scan.failures += scan.describe_ambiguous_words()
    return scan


def _get_directory(path: str) -> str:
    return f"{path.rpartition('/')[0]}/"


def _count_unread_files(files: FileReaders, scan: CorpusScan) -> None:
    for path in files:
        if path not in scan.read_paths:
            scan.ignored.add(1, "file", "without audio or labels in a known format", path)
    skipped: Mapping[str, str] = files.skipped if isinstance(files, CorpusFiles) else {}
    for path, reason in skipped.items():
        scan.ignored.add(1, "path", reason, path)


def iter_labelled_clips(
    files: FileReaders, scan: CorpusScan
) -> Iterator[tuple[str, Labels, Callable[[], bytes]]]:
    """Yield each clip's name, its labels and a function that reads its bytes, for use without a store.

    A span is decoded and cut only when its function is called.
    """
    if scan.rejection_reason:
        raise CorpusError(scan.rejection_reason)

    @lru_cache(1)
    def load_recording(path: str) -> tuple[Recording, list[LabelledSpan]] | str:
        """Return the recording and its spans, or an error message, so that a failure is cached too."""
        try:
            recording = decode(files[path](), name=path)
            return recording, resolve_spans(scan.entries[path].spans, recording)
        except (AudioError, CorpusError) as error:
            return str(error)

    def cut_span(path: str, index: int) -> bytes:
        loaded = load_recording(path)
        if isinstance(loaded, str):
            raise CorpusError(loaded)
        recording, spans = loaded
        return to_wav(spans[index].slice_waveform(recording.channels[spans[index].channel]))

    for path, entry in scan.entries.items():
        if not entry.spans:
            yield path, entry.labels, files[path]
        for index, span in enumerate(entry.spans):
            yield (
                f"{path} from {span.start_s:g} s",
                merge_span_labels(entry, span),
                partial(cut_span, path, index),
            )
