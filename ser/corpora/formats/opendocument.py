"""Reads OpenDocument spreadsheets. Calamine reports none of their merged cells, and expands repeated ones."""

from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from ser.corpora.formats.sheets import Worksheet, check_workbook_size

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_WHITESPACE_ELEMENTS = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


def iter_opendocument_sheets(content: IO[bytes], name: str) -> Iterator[Worksheet]:
    """Yield each sheet in the part content.xml of the file `name`, with its merged cells filled in."""
    hidden_styles = set()
    rows: dict[int, dict[int, str]] = {}
    # The last row number and the text of the latest vertically merged cell, by column index.
    merged_cells: dict[int, tuple[int, str]] = {}
    row_number = 1
    cell_count = 0
    for _, element in iterparse(content):
        if element.tag == f"{_TABLE}table-row":
            repeat_count = _get_count(element, "number-rows-repeated")
            cells: dict[int, str] = {}
            for columns, cell in _iter_cells(element):
                if text := _format_cell(cell):
                    cell_count += len(columns) * repeat_count
                    check_workbook_size(name, cell_count)
                    cells |= dict.fromkeys(columns, text)
                    if (row_span := _get_count(cell, "number-rows-spanned")) > 1:
                        merged_cells[columns.start] = (row_number + row_span - 1, text)
            if cells:
                merged_cells = {
                    column: merged for column, merged in merged_cells.items() if merged[0] >= row_number
                }
                cell_count += len(merged_cells) * repeat_count
                check_workbook_size(name, cell_count)
                cells |= {column: text for column, (_, text) in merged_cells.items()}
                rows |= {row_number - 1 + offset: cells for offset in range(repeat_count)}
            row_number += repeat_count
            element.clear()
        elif element.tag == f"{_TABLE}table":
            yield Worksheet(
                element.get(f"{_TABLE}name", ""),
                rows,
                element.get(f"{_TABLE}style-name") not in hidden_styles,
            )
            rows = {}
            merged_cells = {}
            row_number = 1
        elif element.tag == f"{_STYLE}style" and any(
            child.get(f"{_TABLE}display") == "false" for child in element
        ):
            hidden_styles.add(element.get(f"{_STYLE}name"))


def _get_count(element: Element, attribute: str) -> int:
    return max(1, int(element.get(f"{_TABLE}{attribute}", 1)))


def _iter_cells(row: Element) -> Iterator[tuple[range, Element]]:
    """Yield each cell with the indices of the columns in which it repeats."""
    column = 0
    for cell in row:
        columns = range(column, column + _get_count(cell, "number-columns-repeated"))
        column = columns.stop
        if cell.tag == f"{_TABLE}table-cell":
            yield columns, cell


def _format_cell(cell: Element) -> str:
    """Return a number or a time at full precision, and any other cell's displayed text."""
    if time := cell.get(f"{_OFFICE}time-value"):
        return time.removeprefix("PT").replace("H", ":").replace("M", ":").removesuffix("S")
    if number := cell.get(f"{_OFFICE}value"):
        return number
    for element in cell.iter():
        element.text = _WHITESPACE_ELEMENTS.get(element.tag, element.text)
    return "\n".join("".join(paragraph.itertext()) for paragraph in cell.iterfind(f"{_TEXT}p")).strip()
