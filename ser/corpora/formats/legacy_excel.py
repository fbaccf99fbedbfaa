"""Reads binary Excel workbooks (XLS). Calamine allocates every sheet's bounding rectangle before it reports a size."""

import io
import struct
from collections.abc import Iterator
from typing import Any

from ser.corpora.formats.sheets import Worksheet, check_workbook_size, format_spreadsheet_cell

# The signature of the compound file that holds a workbook.
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SECONDS_PER_DAY = 24 * 60 * 60


def iter_xls_sheets(data: bytes, name: str) -> Iterator[Worksheet]:
    """Yield each sheet of the file `name`. Raises `ValueError` if it is damaged or encrypted."""
    import xlrd

    cell_count = 0
    try:
        workbook = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
        for index in range(workbook.nsheets):
            sheet = workbook.sheet_by_index(index)
            cell_count += sum(map(sheet.row_len, range(sheet.nrows)))
            check_workbook_size(name, cell_count)
            rows = {
                row: cells
                for row in range(sheet.nrows)
                if (
                    cells := {
                        column: text
                        for column, cell in enumerate(sheet.row(row))
                        if (text := format_spreadsheet_cell(_get_cell_value(cell, workbook.datemode)))
                    }
                )
            }
            ranges = [
                (first_row, row_stop - 1, column) for first_row, row_stop, column, _ in sheet.merged_cells
            ]
            yield Worksheet(sheet.name, rows, not sheet.visibility, ranges)
            workbook.unload_sheet(index)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError, TypeError) as error:
        raise ValueError(str(error)) from error


def _get_cell_value(cell: Any, date_mode: int) -> object:
    """Return the Python value of `cell`. A time of day is a duration in seconds."""
    import xlrd

    match cell.ctype:
        case xlrd.XL_CELL_DATE if cell.value < 1:
            return round(cell.value * _SECONDS_PER_DAY, 3)
        case xlrd.XL_CELL_DATE:
            return str(xlrd.xldate_as_datetime(cell.value, date_mode)).removesuffix(" 00:00:00")
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        case _:
            return cell.value
