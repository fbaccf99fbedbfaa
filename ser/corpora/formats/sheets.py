"""The common form of table files."""

import datetime
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ser.corpora.sources import CorpusError

# A line number, and that line's cells by column index. Blank cells may be absent.
type Row = tuple[int, dict[int, str]]
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000
MAX_WORKBOOK_CELLS = 5_000_000


@dataclass(frozen=True)
class Sheet:
    """A grid of text. `iter_rows` parses it lazily and yields no blank row.

    If `has_header`, the first row is the header and is not counted by `count_rows`. `is_delimited` means that a
    quote or a separator in the wrong position can shift cells.
    """

    name: str
    iter_rows: Callable[[], Iterator[Row]]
    count_rows: Callable[[], int]
    has_header: bool = False
    is_delimited: bool = False

    @classmethod
    def from_rows(cls, name: str, rows: list[Row]) -> Sheet:
        return cls(name, rows.__iter__, rows.__len__)

    @classmethod
    def from_records(cls, name: str, iter_records: Callable[[], Iterable[tuple[int, Mapping]]]) -> Sheet:
        """Return a sheet with a column for each key of the numbered records."""
        indices: dict[str, int] = {}
        record_count = 0
        for _, record in iter_records():
            record_count += 1
            for key in record:
                indices.setdefault(key, len(indices))

        def iter_rows() -> Iterator[Row]:
            yield 0, dict(enumerate(map(format_cell, indices)))
            for number, record in iter_records():
                yield number, {indices[key]: format_cell(value) for key, value in record.items()}

        return cls(name, iter_rows, lambda: record_count, has_header=True)


@dataclass(frozen=True)
class Worksheet:
    """A sheet of a workbook. `rows` holds the cells with text by zero-based row and column.

    Each of `merged_ranges` is the first row, the last row and the column of a merged cell.
    """

    title: str
    rows: dict[int, dict[int, str]]
    is_visible: bool
    merged_ranges: list[tuple[int, int, int]] = field(default_factory=list)


def format_spreadsheet_cell(value: object) -> str:
    """Return `value` as text, or "" if it is blank. A spreadsheet stores 2 as the float 2.0."""
    text = f"{value:.15g}" if isinstance(value, float) else format_cell(value)
    return text if text.strip() else ""


def format_cell(value: object) -> str:
    """Return `value` as text that every database can store. A duration is in seconds."""
    if value is None:
        return ""
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():.6f}".rstrip("0").rstrip(".")
    # Hugging Face's audio feature is an object with the path and, optionally, the content.
    if isinstance(value, dict) and isinstance(value.get("path"), str):
        return format_cell(value["path"])
    text = (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    )
    return text.replace("\0", "").encode(errors="replace").decode()


def check_workbook_size(name: str, cell_count: int) -> None:
    if cell_count > MAX_WORKBOOK_CELLS:
        raise CorpusError(
            f"{name} extends over {cell_count:,} cells or more, over the limit of {MAX_WORKBOOK_CELLS:,}. "
            "Delete any cells far from the table, or save it as CSV."
        )
