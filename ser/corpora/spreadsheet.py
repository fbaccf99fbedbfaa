"""Prevents users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

# Text that already has apostrophes before a formula is escaped too, so that unescaping is exact.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def escape_formula(cell: object) -> object:
    """Prefix `cell` with an apostrophe if it could run as a formula.

    The caller must write it quoted, because some locales split cells at semicolons.
    """
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def unescape_formula(cell: str) -> str:
    """Reverse `escape_formula`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def format_csv_line(cells: Iterable[object]) -> str:
    """Return one CSV row without a line terminator, with every text cell escaped and quoted."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    writer.writerow(map(escape_formula, cells))
    return buffer.getvalue()
