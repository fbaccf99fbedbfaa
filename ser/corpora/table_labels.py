"""Applies a corpus's tables to its audio files."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from ser.audio.spans import LabelledSpan
from ser.corpora.clip_metadata import METADATA_COLUMNS, Labels
from ser.corpora.corpus_scan import IGNORE, TURNS, CorpusScan, attach_labels, to_column_name
from ser.corpora.file_finder import FileFinder
from ser.corpora.formats import audformat
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.label_table import TABLE_SUFFIXES, LabelTable, read_tables
from ser.corpora.layouts import is_publisher_table
from ser.corpora.sources import CorpusError, FileReaders
from ser.corpora.speaker_names import qualify_speaker, to_speaker_key
from ser.corpora.table_rows import LocatedRow, locate_rows, select_local_speakers
from ser.corpora.table_times import resolve_span_columns
from ser.corpora.vocabulary import (
    LOCATOR_COLUMNS,
    MSP_CODES,
    clean_cell,
    find_standard_column,
    normalize_heading,
)

_PREFERRED_STEMS = ("labels", "metadata")
# These headings identify the output of `earmark analyze`, as CSV and as JSON, and of `earmark features`.
_RESULT_TABLE_HEADINGS = ({"speech_s", "confident"}, {"speech_s", "timeline"}, {"channel", "set"})
# An export repeats its metadata.csv in these files.
_TYPED_COPY = re.compile(r"(.*/|)(?:clips|audio/(?:train|validation|test)/metadata)\.parquet")
_EXPORT_HEADINGS = {"file_name", "corpus", "original_name"}
_EXPORTED_SPANS_TABLE = ("spans.csv", "file", "start", "end", "channel", "speaker")


@dataclass
class _TableReader:
    """`labels` holds what all tables say, by audio path and span (None for the whole file), and by speaker key."""

    files: FileReaders
    scan: CorpusScan
    finder: FileFinder
    labels: dict[tuple[str, tuple[float, float, int] | None], dict[str, Labels]] = field(default_factory=dict)

    def read_file(self, path: str, ignored: IgnoredItems) -> list[LabelTable]:
        return read_tables(
            self.files[path](),
            path,
            ignored,
            is_key=self.is_file_heading,
            is_file=partial(self.finder.is_reference, path),
        )

    def is_file_heading(self, heading: str) -> bool:
        return (self.scan.get_column_override(heading) or find_standard_column(heading)) == "file"

    def find_path(self, table_path: str, reference: str) -> str | None:
        matches = self.finder.find_paths(posixpath.dirname(table_path), reference)
        return matches[0] if len(matches) == 1 else None

    def names_any_file(self, table: LabelTable, path: str) -> bool:
        directory = posixpath.dirname(path)
        headings = [heading for heading in table.headings.values() if self.is_file_heading(heading)]
        cells = (cell for heading in headings or ["file"] for cell in table.iter_column(heading))
        return bool(table.headings) and any(self.finder.find_paths(directory, cell) for cell in cells)

    def ignore_file(self, path: str, reason: str) -> None:
        """Count the rows of a file that is not applied. If it cannot be parsed, it stays among the unread files."""
        try:
            row_counts = [
                (table.name, table.count_rows()) for table in self.read_file(path, self.scan.ignored)
            ]
        except CorpusError:
            return
        for name, row_count in row_counts:
            self.ignore_rows(path, name, row_count, reason)

    def ignore_rows(self, path: str, name: str, row_count: int, reason: str) -> None:
        if row_count:
            self.scan.read_paths.add(path)
            self.scan.ignored.add(row_count, "row", reason, name)

    def apply_file(self, path: str, code_books: dict[str, audformat.CodeBook]) -> None:
        try:
            tables = self.read_file(path, self.scan.ignored)
        except CorpusError as error:
            # Most JSON files are not labels, so a damaged one does not stop the import.
            if not path.lower().endswith(".json"):
                raise
            self.scan.failures.append(str(error))
            return
        if _is_preferred(path) and not any(table.headings for table in tables):
            raise CorpusError(
                f"{path} has no column that names these files. Start it with a header such as file,emotion."
            )
        for table in tables:
            headings = set(table.headings.values())
            if any(result_headings <= headings for result_headings in _RESULT_TABLE_HEADINGS):
                self.ignore_rows(path, table.name, table.count_rows(), "of Earmark's own results")
            elif self.names_any_file(table, path):
                self.apply_table(table, path, code_books)
            else:
                row_count = table.count_rows()
                self.ignore_rows(path, table.name, row_count, "in a table that names none of these files")
                has_labels = any(find_standard_column(heading) in METADATA_COLUMNS for heading in headings)
                if headings and row_count and (has_labels or _is_preferred(path)):
                    self.scan.failures.append(f"{table.name} names none of the audio files.")

    def apply_table(self, table: LabelTable, path: str, code_books: dict[str, audformat.CodeBook]) -> None:
        scan = self.scan
        scan.read_paths.add(path)
        headings = list(dict.fromkeys(filter(None, table.headings.values())))
        meanings = scan.resolve_headings(headings, table.name, is_export=set(headings) >= _EXPORT_HEADINGS)
        file_heading = next((heading for heading, meaning in meanings.items() if meaning == "file"), None)
        if file_heading is None:
            raise CorpusError(f"{table.name} needs its column of file names. Set that column to file.")
        span_columns = resolve_span_columns(table, meanings, scan, self.files, partial(self.find_path, path))
        scan.columns |= meanings
        labelled_rows = []
        for row in locate_rows(table, path, file_heading, span_columns, scan, self.finder):
            cells = _drop_export_defaults(_decode_cells(row.cells, code_books))
            renamed = self.rename_cells(cells, meanings, table.name)
            labelled_rows.append((row, scan.parse_labels(renamed, row.location, table.name)))
        has_exact_speakers = (posixpath.basename(path), *headings[:5]) == _EXPORTED_SPANS_TABLE
        local_speakers = select_local_speakers(
            [
                (row, labels.get("speaker", ""))
                for row, labels in labelled_rows
                if row.span and not has_exact_speakers
            ]
        )
        is_audformat = bool(audformat.get_table_id(path))
        for row, labels in labelled_rows:
            if row.span and labels.get("speaker") in local_speakers:
                labels["speaker"] = qualify_speaker(labels["speaker"], row.path)
            self.merge_labels(row, labels, table.name, allow_conflicts=is_audformat or row.is_region)
            scan.sources[table.name] += 1

    def rename_cells(self, cells: dict[str, str], meanings: dict[str, str], name: str) -> Labels:
        """Return the label cells by column. A heading that `meanings` lacks comes from a code book."""
        renamed = {}
        for heading, cell in cells.items():
            meaning = meanings.get(heading) or self.scan.resolve_headings([heading], name)[heading]
            if meaning in (IGNORE, TURNS):
                self.scan.ignored.add(
                    bool(cell.strip()), "cell", "in an ignored column", f"{heading} in {name}"
                )
            elif meaning == "emotion" and normalize_heading(heading) == "emoclass":
                renamed[meaning] = MSP_CODES.get(cell, "other" if cell in ("O", "X") else cell)
            elif meaning not in (*LOCATOR_COLUMNS, "channel"):
                renamed.setdefault(to_column_name(heading, meaning), cell)
        return renamed

    def merge_labels(self, row: LocatedRow, labels: Labels, name: str, *, allow_conflicts: bool) -> None:
        """Add `labels` to those of earlier rows on the same audio. Two speakers may each have the same span."""
        times = (row.span.start_s, row.span.end_s, row.span.channel) if row.span else None
        by_speaker = self.labels.setdefault((row.path, times), {})
        key = to_speaker_key(labels.get("speaker", "")) if times else ""
        if key and "" in by_speaker:
            by_speaker[key] = by_speaker.pop("")
        merged = by_speaker.setdefault(key or next(iter(by_speaker), ""), {})
        if to_speaker_key(merged.get("speaker", "")) == to_speaker_key(labels.get("speaker", "")):
            labels |= {column: merged[column] for column in merged.keys() & {"speaker"}}
        if not allow_conflicts and any(
            merged.get(column, labels[column]) != labels[column]
            for column in labels.keys() & METADATA_COLUMNS
        ):
            raise CorpusError(
                f"{row.location} labels {row.path} again, differently. Remove one of the two rows."
            )
        self.scan.add_missing_labels(merged, labels, name)

    def read_code_books(self, path: str, table_paths: list[str]) -> dict[str, dict[str, audformat.CodeBook]]:
        """Return the code books that the audformat header at `path` defines, by table path and heading."""
        header = audformat.read_header(self.files[path](), path)
        self.scan.read_paths.add(path)
        table_ids = {
            table_path: audformat.get_table_id(table_path) or ""
            for table_path in table_paths
            if posixpath.dirname(table_path) == posixpath.dirname(path)
        }
        linked_ids = {book for books in header.values() for book in books.values() if isinstance(book, str)}
        linked_books = {
            table_id: self.read_code_table(table_path)
            for table_path, table_id in table_ids.items()
            if table_id in linked_ids
        }
        return {
            table_path: {
                heading: linked_books.get(book, {}) if isinstance(book, str) else book
                for heading, book in header.get(table_id, {}).items()
            }
            for table_path, table_id in table_ids.items()
        }

    def read_code_table(self, path: str) -> audformat.CodeBook:
        """Return the cells of each row of an audformat table, by the code in its first column."""
        self.scan.read_paths.add(path)
        code_book: audformat.CodeBook = {}
        for table in read_tables(self.files[path](), path, self.scan.ignored, is_key=bool, is_file=bool):
            for _, record in table.iter_records(self.scan.ignored, lambda _: False):
                code_book[clean_cell(record.pop(table.headings[0], ""))] = record
        return code_book


def apply_tables(files: FileReaders, scan: CorpusScan, finder: FileFinder) -> None:
    """Apply the tables named labels or metadata or, if there are none, every table that refers to the audio files."""
    reader = _TableReader(files, scan, finder)
    paths = scan.list_unread_paths(files, TABLE_SUFFIXES)
    preferred_path = next(filter(_is_preferred, paths), None)
    selected_paths = []
    for path in paths:
        if is_publisher_table(path, scan):
            reader.ignore_file(path, "that the publisher ships beside the labels in the file names")
        elif (match := _TYPED_COPY.fullmatch(path)) and f"{match[1]}metadata.csv" in files:
            reader.ignore_file(path, "in a copy of metadata.csv")
        elif preferred_path and not _is_preferred(path):
            reader.ignore_file(path, f"in another table than {preferred_path}")
        else:
            selected_paths.append(path)
    code_books: dict[str, dict[str, audformat.CodeBook]] = {}
    for path in files:
        if posixpath.basename(path) == audformat.HEADER_NAME and any(
            map(audformat.get_table_id, selected_paths)
        ):
            code_books |= reader.read_code_books(path, selected_paths)
    for path in selected_paths:
        if path not in scan.read_paths:
            reader.apply_file(path, code_books.get(path, {}))
    for (path, times), labels_by_speaker in reader.labels.items():
        for labels in labels_by_speaker.values():
            if times:
                scan.entries[path].spans.append(attach_labels(LabelledSpan(*times), labels))
            else:
                scan.entries[path].labels |= labels


def _is_preferred(path: str) -> bool:
    return PurePosixPath(path).stem.lower() in _PREFERRED_STEMS and not path.lower().endswith(".json")


def _drop_export_defaults(cells: dict[str, str]) -> dict[str, str]:
    """Remove the cells of an export's row that every export would derive again, and that are not labels."""
    if not {"original_name", "intended_emotion", "assisted"} <= cells.keys():
        return cells
    defaults = {"intended_emotion": cells.get("emotion"), "assisted": "False"}
    return {heading: cell for heading, cell in cells.items() if defaults.get(heading) != cell}


def _decode_cells(cells: dict[str, str], code_books: dict[str, audformat.CodeBook]) -> dict[str, str]:
    """Replace each code with its word, or add the cells that its code book gives."""
    decoded = dict(cells)
    for heading in sorted(code_books.keys() & cells.keys()):
        value = code_books[heading].get(clean_cell(cells[heading]))
        if isinstance(value, dict):
            decoded |= {f"{heading}.{key}" if key in decoded else key: cell for key, cell in value.items()}
        # A speaker's or an emotion's entry may be a description, in which case the code is the label.
        elif value and not (
            find_standard_column(heading) in ("speaker", "emotion") and len(value.split()) > 2
        ):
            decoded[heading] = value
    return decoded
