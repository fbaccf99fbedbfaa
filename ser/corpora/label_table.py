"""Finds the header and the rows of each table in a file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from ser.corpora.formats.delimited import read_delimited
from ser.corpora.formats.json_records import read_json_records
from ser.corpora.formats.parquet import read_parquet
from ser.corpora.formats.sheets import MAX_CELLS, MAX_ROWS, Row, Sheet
from ser.corpora.formats.workbook import read_workbook
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.sources import CorpusError
from ser.corpora.vocabulary import find_origin, find_standard_column, is_known_emotion, normalize_heading

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")
# The header, or else the first file name, must be within this many rows.
_PREVIEW_ROW_COUNT = 200
type _CellPredicate = Callable[[str], bool]


@dataclass(frozen=True)
class LabelTable:
    """A sheet with its headings by column index, which are empty if it has no key column.

    The data starts after `skipped_row_count` rows, of which `title_row_count` are not the header.
    """

    sheet: Sheet
    headings: dict[int, str]
    skipped_row_count: int = 0
    title_row_count: int = 0

    @property
    def name(self) -> str:
        return self.sheet.name

    def count_rows(self) -> int:
        """Return the number of rows other than the header."""
        header_count = 0 if self.sheet.has_header else self.skipped_row_count - self.title_row_count
        return self.sheet.count_rows() - header_count

    def iter_column(self, heading: str) -> Iterator[str]:
        """Yield the cells under `heading`, without validating the rows."""
        index = next(index for index, candidate in self.headings.items() if candidate == heading)
        return (cells.get(index, "") for _, cells in self._iter_data_rows())

    def iter_records(
        self, ignored: IgnoredItems, is_file: _CellPredicate
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row's line number and its cells by heading, and add the rest of the sheet to `ignored`."""
        counts = Counter(filter(None, self.headings.values()))
        if duplicates := [heading for heading, count in counts.items() if count > 1]:
            raise CorpusError(f"{self.name} has two columns called {duplicates[0]}. Remove or rename one.")
        ignored.add(self.title_row_count, "row", "above the header", self.name)
        for line_number, cells in self._iter_data_rows():
            record = {heading: cell for index, cell in cells.items() if (heading := self.headings.get(index))}
            if record and all(
                normalize_heading(cell) == normalize_heading(heading) for heading, cell in record.items()
            ):
                ignored.add(1, "row", "repeating the header", self.name)
                continue
            if len(counts.keys() & cells.values()) > max(1, len(record) / 2):
                raise CorpusError(
                    f"Line {line_number} of {self.name} is a second header, with other columns. "
                    "Move each table to a separate sheet or file."
                )
            if self.sheet.is_delimited:
                self._check_delimited_row(line_number, cells, is_file)
            if len(record) < len(cells):
                unnamed_count = sum(
                    bool(cell.strip()) for index, cell in cells.items() if not self.headings.get(index)
                )
                ignored.add(unnamed_count, "cell", "without a heading", self.name)
            yield line_number, record

    def _iter_data_rows(self) -> Iterator[Row]:
        cell_count = 0
        for row_count, row in enumerate(islice(self.sheet.iter_rows(), self.skipped_row_count, None), 1):
            cell_count += len(row[1])
            if row_count > MAX_ROWS or cell_count > MAX_CELLS:
                raise CorpusError(
                    f"{self.name} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Cut it into parts."
                )
            yield row

    def _check_delimited_row(self, line_number: int, cells: dict[int, str], is_file: _CellPredicate) -> None:
        location = f"Line {line_number} of {self.name}"
        if any(cells[index].strip() for index in range(len(self.headings), len(cells))):
            raise CorpusError(
                f"{location} has more cells than the header. Quote any cell that holds a separator."
            )
        # A cell may have several lines, but one that looks like a row indicates an unclosed quote.
        for cell in cells.values():
            for line in re.split(r"\r\n?|\n", cell)[1:] if "\n" in cell or "\r" in cell else ():
                parts = re.split(r"[,;\t|]", line)
                if len(parts) > 1 and (re.search(r"\w\.\w{3,4}[,;\t|]", line) or any(map(is_file, parts))):
                    raise CorpusError(
                        f"{location} has a quote that is not closed on that line. Close or remove it."
                    )


def read_tables(
    data: bytes, name: str, ignored: IgnoredItems, *, is_key: _CellPredicate, is_file: _CellPredicate
) -> list[LabelTable]:
    """Return a table for each sheet of the file `name`.

    The header is the first row with a cell that satisfies `is_key`. Without such a row, the key column is the one
    with a cell that satisfies `is_file`.
    """
    match PurePosixPath(name).suffix.lower():
        case ".csv" | ".tsv":
            return [_select_table(read_delimited(data, name, _PREVIEW_ROW_COUNT), is_key, is_file)]
        case ".jsonl" | ".json":
            sheets = read_json_records(data, name, ignored)
        case ".parquet":
            sheets = read_parquet(data, name)
        case _:
            sheets = read_workbook(data, name, ignored)
    return [_select_table([(sheet, sheet)], is_key, is_file) for sheet in sheets]


def _select_table(
    parses: list[tuple[Sheet, Sheet]], is_key: _CellPredicate, is_file: _CellPredicate
) -> LabelTable:
    """Return the table with the most headings, among alternative pairs of a preview and the whole sheet."""
    previews = [
        (sheet, [cells for _, cells in islice(preview.iter_rows(), _PREVIEW_ROW_COUNT)])
        for preview, sheet in parses
    ]
    tables = [table for sheet, rows in previews if (table := _find_header(sheet, rows, is_key))]
    tables = tables or [table for sheet, rows in previews if (table := _infer_header(sheet, rows, is_file))]
    if tables:
        return max(tables, key=lambda table: sum(map(bool, table.headings.values())))
    sheet, rows = previews[0]
    has_header = len(rows) > 1 and not re.search(r"\d", "".join(rows[0].values()))
    return LabelTable(sheet, {}, skipped_row_count=int(has_header))


def _build_table(sheet: Sheet, rows: list[dict[int, str]], header_index: int) -> LabelTable:
    headings = {index: cell.strip() for index, cell in sorted(rows[header_index].items())}
    return LabelTable(sheet, headings, header_index + 1, header_index)


def _find_header(sheet: Sheet, rows: list[dict[int, str]], is_key: _CellPredicate) -> LabelTable | None:
    indices = [
        index
        for index, cells in enumerate(rows[:1] if sheet.has_header else rows)
        if any(map(is_key, cells.values()))
    ]
    if not indices:
        return None
    first_index = indices[0]
    # A title such as "Recordings" is also a heading, but is alone in its row.
    if sum(map(bool, rows[first_index].values())) == 1:
        candidates = [index for index in indices[:2] if sum(map(bool, rows[index].values())) > 1]
        return _build_table(sheet, rows, (candidates or indices)[0])
    # In a header of two rows, the merged key cell is in both, and the lower row has the specific headings.
    upper_count, *lower_counts = (
        sum(bool(find_standard_column(cell)) for cell in rows[index].values())
        for index in indices[:2]
        if index <= first_index + 1
    )
    return _build_table(sheet, rows, first_index + any(count > upper_count for count in lower_counts))


def _infer_header(sheet: Sheet, rows: list[dict[int, str]], is_file: _CellPredicate) -> LabelTable | None:
    """Return the table of a sheet that has no recognized heading for its files.

    A row of words above the file names is the header. Without one, only the file, emotion and origin columns can
    be identified.
    """
    file_cells = (
        (row_index, column)
        for row_index, cells in enumerate(rows)
        for column, cell in cells.items()
        if is_file(cell)
    )
    first_index, file_column = next(file_cells, (None, 0))
    if first_index is None:
        return None
    # The first rows may name files that are absent.
    while first_index and _is_probable_data_row(rows[first_index - 1], rows[first_index], file_column):
        first_index -= 1
    if sheet.has_header or (first_index and max(rows[first_index - 1]) >= max(rows[first_index]) > 0):
        table = _build_table(sheet, rows, 0 if sheet.has_header else first_index - 1)
        table.headings[file_column] = "file"
        return table
    rows = rows[first_index:]
    columns = sorted(rows[0] if sheet.is_delimited else {column for cells in rows for column in cells})
    headings = {column: f"column {column + 1}" for column in columns}
    for heading, recognize in (("origin", find_origin), ("emotion", is_known_emotion)):
        counts = Counter(column for cells in rows for column, cell in cells.items() if recognize(cell))
        for column, count in counts.most_common(1):
            if count >= len(rows) / 2 and column in headings:
                headings[column] = heading
    headings[file_column] = "file"
    return LabelTable(sheet, headings, first_index, first_index)


def _is_probable_data_row(cells: dict[int, str], next_cells: dict[int, str], file_column: int) -> bool:
    has_value = "." in cells.get(file_column, "") or any(map(is_known_emotion, cells.values()))
    return has_value and max(cells) >= max(next_cells)
