"""Reads Excel workbooks, and dispatches XLS and OpenDocument ones. The content decides the format."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

from ser.audio.decode import DEFAULT_LIMITS
from ser.corpora.formats.legacy_excel import XLS_SIGNATURE, iter_xls_sheets
from ser.corpora.formats.opendocument import iter_opendocument_sheets
from ser.corpora.formats.sheets import (
    Sheet,
    Worksheet,
    check_workbook_size,
    format_cell,
    format_spreadsheet_cell,
)
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.sources import READ_ERRORS, CorpusError


def read_workbook(data: bytes, name: str, ignored: IgnoredItems) -> list[Sheet]:
    """Return the visible sheets that have cells. A merged cell's text is repeated in each of its rows."""
    from python_calamine import CalamineError

    try:
        worksheets = [worksheet for worksheet in _iter_worksheets(data, name, ignored) if worksheet.rows]
    except (CalamineError, expat.ExpatError, SyntaxError, LookupError, *READ_ERRORS) as error:
        raise CorpusError(f"{name} cannot be read as a spreadsheet: {error}. Save it again.") from error
    sheets = []
    for worksheet in worksheets:
        sheet_name = f"{name}, sheet {format_cell(worksheet.title)}" if len(worksheets) > 1 else name
        if worksheet.is_visible:
            _fill_merged_cells(worksheet, name)
            sheets.append(
                Sheet.from_rows(sheet_name, [(row + 1, cells) for row, cells in worksheet.rows.items()])
            )
        else:
            ignored.add(len(worksheet.rows), "row", "in a hidden sheet", sheet_name)
    return sheets


def _iter_worksheets(data: bytes, name: str, ignored: IgnoredItems) -> Iterator[Worksheet]:
    if data.startswith(XLS_SIGNATURE):
        return iter_xls_sheets(data, name)
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_archive(archive, name)
    if "content.xml" in archive.namelist():
        return iter_opendocument_sheets(archive.open("content.xml"), name)
    # Calamine allocates each sheet's bounding rectangle, and aborts the process if that fails.
    cell_count = 0
    for member in archive.infolist():
        if member.filename.lower().endswith(".xml") or "sheet" in member.filename.lower():
            survey = _WorksheetSurvey(archive.open(member))
            cell_count += survey.row_count * survey.column_count
            check_workbook_size(
                f"{name}, with {survey.row_count:,} rows of {survey.column_count:,} columns,", cell_count
            )
            ignored.add(survey.uncomputed_count, "formula", "that no spreadsheet program has computed", name)
    return _iter_xlsx_sheets(data)


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > DEFAULT_LIMITS.max_bytes:
        raise CorpusError(
            f"{name} unpacks to {size / 2**20:,.0f} MB, over the limit of {DEFAULT_LIMITS.max_bytes / 2**20:g} MB. "
            "Save it as CSV."
        )
    if "xl/workbook.bin" in map(str.lower, archive.namelist()):
        raise CorpusError(f"{name} is a binary workbook (XLSB). Save it as XLSX or CSV.")


class _WorksheetSurvey:
    """The extent of the values in one part of an XLSX file, and the number of its formulas without a saved value.

    All are zero for a part that is not a worksheet.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.row_count = 0
        self.column_count = 0
        self.uncomputed_count = 0
        self._row = 0
        self._column = 0
        self._is_text_cell = False
        self._is_in_formula_cell = False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._handle_start_tag
        if file.read(1) in b"<\xef\xff\xfe \r\n":
            file.seek(0)
            self._parser.ParseFile(file)

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        self._parser.CharacterDataHandler = None
        match tag.rpartition(":")[2]:
            case "row":
                self._row = int(attributes.get("r", self._row + 1))
                self._column = 0
            case "c":
                self._enter_cell(attributes)
            # The result of a text formula may be empty. Other elements named f belong to charts and validations.
            case "f" if tag == "f" and self._column and not self._is_text_cell:
                self.uncomputed_count += 1
                self._is_in_formula_cell = True
            case "v" | "is" if self._column:
                self.row_count = max(self.row_count, self._row)
                self.column_count = max(self.column_count, self._column)
                if self._is_in_formula_cell:
                    self._parser.CharacterDataHandler = self._handle_formula_value

    def _enter_cell(self, attributes: dict[str, str]) -> None:
        self._is_text_cell = attributes.get("t") == "str"
        self._is_in_formula_cell = False
        self._column += 1
        if reference := re.fullmatch(r"\$?([A-Z]+)\$?(\d+)", attributes.get("r", "").upper()):
            self._row = int(reference[2])
            self._column = 0
            for letter in reference[1][:8]:
                self._column = 26 * self._column + ord(letter) - ord("A") + 1

    def _handle_formula_value(self, text: str) -> None:
        if self._is_in_formula_cell and text.strip():
            self.uncomputed_count -= 1
            self._is_in_formula_cell = False


def _iter_xlsx_sheets(data: bytes) -> Iterator[Worksheet]:
    from python_calamine import CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

    workbook = load_workbook(io.BytesIO(data))
    for index, metadata in enumerate(workbook.sheets_metadata):
        if metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_index(index, load_merged_cells=True)
        first_row, first_column = sheet.start or (0, 0)
        rows = {}
        grid: list[list] = sheet.to_python(preserve_errors=True)
        for row, values in enumerate(grid, first_row):
            if cells := {
                column: text
                for column, value in enumerate(values, first_column)
                if value != ""
                and (text := value.value if isinstance(value, CellError) else format_spreadsheet_cell(value))
            }:
                rows[row] = cells
        ranges = [(first[0], last[0], first[1]) for first, last in sheet.merged_cell_ranges]
        yield Worksheet(metadata.name, rows, metadata.visible == SheetVisibleEnum.Visible, ranges)


def _fill_merged_cells(worksheet: Worksheet, name: str) -> None:
    rows = worksheet.rows
    row_indices = list(rows)
    filled_count = 0
    for first_row, last_row, column in worksheet.merged_ranges:
        if text := rows.get(first_row, {}).get(column):
            covered_rows = row_indices[
                bisect_left(row_indices, first_row) : bisect_right(row_indices, last_row)
            ]
            filled_count += len(covered_rows)
            check_workbook_size(name, filled_count)
            for row in covered_rows:
                rows[row][column] = text
