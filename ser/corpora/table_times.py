"""Decides which of a table's columns locate a span, and parses them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from ser.audio.decode import DEFAULT_LIMITS, DecodeLimits, Recording, decode
from ser.audio.spans import LabelledSpan
from ser.corpora.corpus_scan import KEEP, CorpusScan
from ser.corpora.label_table import LabelTable
from ser.corpora.sources import CorpusError, FileReaders
from ser.corpora.span_bounds import MAX_OVERRUN_S
from ser.corpora.text_parsing import (
    has_decimal_marks,
    is_channel_name,
    is_milliseconds_heading,
    parse_channel,
    parse_seconds,
)
from ser.corpora.vocabulary import clean_cell, match_time_heading, normalize_heading
from ser.errors import AudioError

_TIME_COLUMNS = ("start", "end", "duration")
_SAMPLE_SIZE = 9
# A longer file is not a clip that was cut from a recording, and is not decoded to find out.
_CLIP_LIMITS = DecodeLimits(DEFAULT_LIMITS.max_bytes, max_duration_s=120)


@dataclass(frozen=True)
class SpanColumns:
    """The heading of each of the columns start, end, duration and channel that a table has."""

    headings: dict[str, str]
    first_channel_number: int = 1
    is_decimal: bool = False

    def parse_span(self, record: dict[str, str], location: str) -> LabelledSpan | None:
        """Return the span of `record`, or None for the whole file. It may be a point, or start before 0 s."""
        cells = {column: clean_cell(record.get(heading, "")) for column, heading in self.headings.items()}
        times_s = {
            column: parse_seconds(
                cells[column],
                self.headings[column],
                location,
                allow_negative=True,
                is_decimal=self.is_decimal,
            )
            for column in _TIME_COLUMNS
            if cells.get(column)
        }
        if "end" in times_s and "start" in cells and "start" not in times_s:
            raise CorpusError(f"{location} has an end but no start. Give one, or 0.")
        start_s = times_s.get("start", 0)
        end_s = times_s.get("end", math.inf)
        if "start" in times_s and "duration" in times_s:
            end_s = round(start_s + times_s["duration"], 6)
        if end_s < start_s:
            raise CorpusError(f"{location} has a span that ends before it starts.")
        channel = parse_channel(cells.get("channel", ""), location, self.first_channel_number)
        return (
            None if (start_s, end_s, channel) == (0, math.inf, -1) else LabelledSpan(start_s, end_s, channel)
        )


def resolve_span_columns(
    table: LabelTable,
    meanings: dict[str, str],
    scan: CorpusScan,
    files: FileReaders,
    find_path: Callable[[str], str | None],
) -> SpanColumns:
    """Return the columns that locate spans, and change `meanings` to `KEEP` for the candidates that do not."""
    headings = {meaning: heading for heading, meaning in meanings.items()}

    def keep_columns(*columns: str) -> None:
        for column in columns:
            if column in headings and not scan.get_column_override(headings[column]):
                meanings[headings.pop(column)] = KEEP

    def iter_file_cells(*columns: str) -> Iterator[tuple[str, list[str]]]:
        for reference, *cells in zip(
            *(table.iter_column(headings[key]) for key in ("file", *columns)), strict=True
        ):
            if path := find_path(reference):
                yield path, list(map(clean_cell, cells))

    def check_decimal_marks() -> bool:
        time_headings = (headings[column] for column in _TIME_COLUMNS if column in headings)
        return any(
            has_decimal_marks(table.iter_column(heading))
            for heading in filter(is_milliseconds_heading, time_headings)
        )

    def build_span_columns() -> SpanColumns:
        is_zero_based = "channel" in headings and "0" in map(
            clean_cell, table.iter_column(headings["channel"])
        )
        located = {column: headings[column] for column in (*_TIME_COLUMNS, "channel") if column in headings}
        return SpanColumns(located, 0 if is_zero_based else 1, check_decimal_marks())

    # In an export, the times locate a clip within its `source` recording, so the clip must not be cut again.
    if {"file_name", "source", "start_s", "end_s"} <= meanings.keys():
        keep_columns(*_TIME_COLUMNS, "channel")
    if "end" in headings or "start" not in headings:
        keep_columns("duration")
    time_headings = {column: headings[column] for column in _TIME_COLUMNS if column in headings}
    if len(time_headings) == 2 and _has_source_times(
        iter_file_cells(*time_headings), SpanColumns(time_headings, is_decimal=check_decimal_marks()), files
    ):
        keep_columns(*_TIME_COLUMNS, "channel")
        if not headings.keys() & set(_TIME_COLUMNS):
            scan.notes.append(
                f"The times in {table.name} are those of the source recordings, so no clip is cut."
            )
    has_times = bool(headings.keys() & set(_TIME_COLUMNS))
    if "channel" in headings and not _is_channel_selector(
        headings["channel"], list(iter_file_cells("channel")), files, has_times=has_times
    ):
        keep_columns("channel")
    if not has_times and (unsupported := list(filter(_has_unsupported_unit, meanings))):
        scan.notes.append(
            f"No clip is cut by {', '.join(unsupported)}: times must be in seconds or milliseconds."
        )
    return build_span_columns()


def _has_unsupported_unit(heading: str) -> bool:
    match = match_time_heading(heading)
    return bool(match and match["unsupported"] and match["word"] in ("start", "begin", "end", "stop"))


def _try_decode_clip(files: FileReaders, path: str) -> Recording | None:
    try:
        return decode(files[path](), name=path, limits=_CLIP_LIMITS)
    except AudioError, CorpusError:
        return None


def _has_source_times(
    rows: Iterator[tuple[str, list[str]]], columns: SpanColumns, files: FileReaders
) -> bool:
    """Return whether the files are already cut: each has one span, of its own duration, that ends after it does."""
    cells_by_path: dict[str, list[str]] = {}
    for path, cells in rows:
        if cells_by_path.setdefault(path, cells) != cells:
            return False
    votes = []
    for path in islice(cells_by_path, 0, None, len(cells_by_path) // _SAMPLE_SIZE + 1):
        try:
            span = columns.parse_span(
                dict(zip(columns.headings.values(), cells_by_path[path], strict=True)), ""
            )
        except CorpusError:
            continue
        if span and span.start_s > MAX_OVERRUN_S:
            clip = _try_decode_clip(files, path)
            votes.append(
                clip is not None
                and span.end_s > clip.duration_s + MAX_OVERRUN_S
                and math.isclose(span.duration_s, clip.duration_s, rel_tol=0.3, abs_tol=0.5)
            )
    return 2 * sum(votes) > len(votes)


def _is_channel_selector(
    heading: str, rows: list[tuple[str, list[str]]], files: FileReaders, *, has_times: bool
) -> bool:
    """Return whether a column selects among a file's channels, rather than counts them or names a device or feed."""
    if normalize_heading(heading) == "channels":
        return False
    if has_times and normalize_heading(heading) == "channel":
        return True
    channel_rows = [(path, cell) for path, (cell,) in rows if cell]
    if not channel_rows or not all(is_channel_name(cell) for _, cell in channel_rows):
        return False
    path, _ = max(channel_rows, key=lambda row: row[1])
    clip = _try_decode_clip(files, path)
    if clip:
        return len(clip.channels) > 1
    return has_times or len(set(channel_rows)) > len(dict(channel_rows))
