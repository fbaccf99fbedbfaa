"""Locates each row of a table in the audio: its file, and its span if it has times or Label Studio's regions."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ser.audio.spans import LabelledSpan
from ser.corpora.corpus_scan import CorpusScan
from ser.corpora.file_finder import FileFinder
from ser.corpora.formats.label_studio import split_regions
from ser.corpora.label_table import LabelTable
from ser.corpora.sources import CorpusError
from ser.corpora.speaker_names import (
    is_diarizer_speaker,
    is_local_speaker,
    select_enumerated_speakers,
    to_speaker_key,
)
from ser.corpora.table_times import SpanColumns
from ser.corpora.vocabulary import clean_cell

_MAX_LISTED_MISSING_FILES = 20
_MIN_SPAN_S = 0.001
_REGION_COLUMNS = SpanColumns({"start": "start", "end": "end", "channel": "channel"}, first_channel_number=0)


@dataclass
class LocatedRow:
    """A table's row, or one region of it. `span` is None for the whole file at `path`."""

    location: str
    path: str
    span: LabelledSpan | None
    cells: dict[str, str]
    is_region: bool = False


def locate_rows(
    table: LabelTable,
    path: str,
    file_heading: str,
    columns: SpanColumns,
    scan: CorpusScan,
    finder: FileFinder,
) -> list[LocatedRow]:
    """Return the rows of `table`, in the file `path`, that cover some audio, and count the others in `scan`."""
    rows = []
    for row in _iter_file_rows(table, path, file_heading, scan, finder):
        regions = split_regions(row.cells, table.name, scan.ignored)
        for region in regions:
            times = {"start": region.start, "end": region.end, "channel": region.channel}
            span = _REGION_COLUMNS.parse_span(times, row.location)
            rows.append(LocatedRow(row.location, row.path, span, region.cells, is_region=True))
        if not regions:
            rows.append(replace(row, span=columns.parse_span(row.cells, row.location)))
    # Label Studio writes channel 0 unless its player shows the channels separately.
    if not any(row.is_region and row.span and row.span.channel for row in rows):
        for row in rows:
            if row.is_region and row.span:
                row.span = replace(row.span, channel=-1)
    if columns.headings.keys() & {"start", "end", "duration"} == {"start"}:
        _check_single_starts(rows, table.name, columns.headings["start"])
    return list(_drop_empty_spans(rows, table.name, scan))


def _iter_file_rows(
    table: LabelTable, path: str, file_heading: str, scan: CorpusScan, finder: FileFinder
) -> Iterator[LocatedRow]:
    """Yield the rows that name one audio file, and count the others."""
    missing_count = 0
    for line_number, record in table.iter_records(scan.ignored, partial(finder.is_reference, path)):
        location = f"Line {line_number} of {table.name}"
        cell = record.pop(file_heading, "")
        reference = clean_cell(cell).replace("\\", "/")
        matches = finder.find_paths(posixpath.dirname(path), reference or cell)
        if len(matches) > 1:
            raise CorpusError(
                f"{location} names {reference}, which may be {matches[0]} or {matches[1]}. Give its folder."
            )
        if matches:
            yield LocatedRow(location, matches[0], None, record)
            continue
        scan.ignored.add(
            1, "row", "without an audio file" if reference else "without a file name", table.name
        )
        missing_count += bool(reference)
        if reference and missing_count <= _MAX_LISTED_MISSING_FILES:
            scan.failures.append(f"{location} names {reference}, which is not among the audio files.")
    if missing_count > _MAX_LISTED_MISSING_FILES:
        scan.failures.append(
            f"{missing_count - _MAX_LISTED_MISSING_FILES:,} more rows of {table.name} name no audio file."
        )


def _check_single_starts(rows: list[LocatedRow], name: str, start_heading: str) -> None:
    """Reject several starts on one channel of a table without ends, whose spans would all run to the file's end."""
    starts = {
        (row.path, row.span.channel if row.span else -1, start)
        for row in rows
        if (start := clean_cell(row.cells.get(start_heading, "")))
    }
    for (path, _), count in Counter(start[:2] for start in starts).most_common(1):
        if count > 1:
            raise CorpusError(
                f"{name} gives {count:,} values of {start_heading} for {path}, but has no column of ends or "
                f"durations. Set one to end or duration, or set {start_heading} to ignore."
            )


def _drop_empty_spans(rows: list[LocatedRow], name: str, scan: CorpusScan) -> Iterator[LocatedRow]:
    """Yield `rows` with their spans cut at 0 s, and count those that cover no audio."""
    for row in rows:
        if row.span is None:
            yield row
        elif round(row.span.duration_s, 6) < _MIN_SPAN_S:
            scan.ignored.add(1, "point", "outside every span", name)
        elif row.span.end_s < _MIN_SPAN_S:
            scan.ignored.add(1, "row", "before the recording's start", name)
        else:
            yield replace(row, span=replace(row.span, start_s=max(row.span.start_s, 0)))


def select_local_speakers(row_speakers: Sequence[tuple[LocatedRow, str]]) -> set[str]:
    """Return the speakers whose names are numbers or letters within a recording, given each span's row and speaker.

    A corpus may also number its people throughout, but then no number recurs in every recording of several people.
    """
    local_speakers = set()
    numbered_speakers = set()
    keys_by_path = defaultdict(set)
    for row, speaker in row_speakers:
        if is_local_speaker(speaker):
            numbered_speakers.add(speaker)
            keys_by_path[row.path].add(to_speaker_key(speaker))
            if row.is_region or is_diarizer_speaker(speaker):
                local_speakers.add(speaker)
    key_sets = keys_by_path.values()
    is_renumbered = any(len(keys) > 1 for keys in key_sets) and set.intersection(*key_sets)
    enumerated_speakers = select_enumerated_speakers((row.path, speaker) for row, speaker in row_speakers)
    return enumerated_speakers | (numbered_speakers if is_renumbered else local_speakers)
