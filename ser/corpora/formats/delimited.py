"""Reads CSV and TSV files, whose cells may be separated by commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

from ser.audio.decode import DEFAULT_LIMITS
from ser.corpora.formats.sheets import Row, Sheet
from ser.corpora.spreadsheet import unescape_formula
from ser.corpora.text_parsing import decode_text, iter_lines

_DELIMITERS = ",;\t|"
# The first headings of Earmark's metadata.csv and spans.csv, whose formulas are escaped.
_EXPORT_HEADER = re.compile(
    r"\W*(file_name\W+corpus\W+original_name|file\W+start\W+end\W+channel\W+speaker)\b"
)
# A cell of Label Studio's regions can exceed the default of 128 kB.
csv.field_size_limit(DEFAULT_LIMITS.max_bytes)


def read_delimited(data: bytes, name: str, preview_line_count: int) -> list[tuple[Sheet, Sheet]]:
    """Return, for each delimiter, a sheet of the first `preview_line_count` lines and a sheet of all lines."""
    text = decode_text(data, name)
    preview = "".join(islice(filter(str.strip, iter_lines(text)), preview_line_count))
    return [
        (_build_sheet(preview, name, delimiter), _build_sheet(text, name, delimiter))
        for delimiter in _DELIMITERS
    ]


def _build_sheet(text: str, name: str, delimiter: str) -> Sheet:
    has_literal_quotes = cache(partial(_has_literal_quotes, text, delimiter))
    is_export = _EXPORT_HEADER.match(text)

    def iter_records() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            iter_lines(text),
            delimiter=delimiter,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if has_literal_quotes() else csv.QUOTE_MINIMAL,
        )
        line_number = 1
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line_number, list(map(unescape_formula, cells)) if is_export else cells
            line_number = reader.line_num + 1

    def iter_rows() -> Iterator[Row]:
        return ((line_number, dict(enumerate(cells))) for line_number, cells in iter_records())

    return Sheet(name, iter_rows, lambda: sum(1 for _ in iter_records()), is_delimited=True)


def _has_literal_quotes(text: str, delimiter: str) -> bool:
    """Return whether quotes are ordinary characters, as in Common Voice's TSV files and LJ Speech's metadata."""
    if delimiter not in "\t|" or '"' not in text:
        return False
    if text.startswith("client_id\tpath\tsentence"):
        return True
    reader = csv.reader(iter_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        record_count = sum(1 for _ in reader)
    except csv.Error:
        return True
    # A pair of stray quotes joins lines that each have a full row's delimiters.
    delimiter_counts = {line.count(delimiter) for line in iter_lines(text) if line.strip()}
    return record_count < reader.line_num and len(delimiter_counts) == 1
