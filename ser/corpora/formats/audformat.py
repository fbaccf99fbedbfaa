"""Reads the header of an audformat database, db.yaml, which explains the codes in its `db.*` tables."""

import posixpath
import re
from collections.abc import Mapping

from ser.corpora.formats.sheets import format_cell
from ser.corpora.sources import CorpusError
from ser.corpora.text_parsing import decode_text

HEADER_NAME = "db.yaml"
# Maps a code either to a word, or to further cells by heading, such as a speaker's age.
type CodeBook = dict[str, str | dict[str, str]]


def get_table_id(path: str) -> str | None:
    """Return `emotion.train` for db.emotion.train.csv, or None if `path` is not an audformat table."""
    match = re.fullmatch(r"db\.(.+)\.(?:csv|parquet)", posixpath.basename(path))
    return match[1] if match else None


def read_header(data: bytes, name: str) -> dict[str, dict[str, CodeBook | str]]:
    """Return, by table id and heading, a column's code book or the id of the table that holds it."""
    import yaml

    try:
        header = yaml.safe_load(decode_text(data, name))
        labels = {scheme_id: scheme.get("labels") for scheme_id, scheme in header.get("schemes", {}).items()}
        code_books: dict[object, CodeBook | str] = {
            scheme_id: codes if isinstance(codes, str) else _parse_code_book(codes)
            for scheme_id, codes in labels.items()
            if isinstance(codes, str | dict)
        }
        return {
            str(table_id): {
                str(heading): code_books[column["scheme_id"]]
                for heading, column in table.get("columns", {}).items()
                if column.get("scheme_id") in code_books
            }
            for table_id, table in header.get("tables", {}).items()
        }
    except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError) as error:
        raise CorpusError(f"{name} is not a valid audformat header: {error}") from error


def _parse_code_book(codes: Mapping[object, object]) -> CodeBook:
    def format_scalar(value: object) -> str:
        # Aliases can nest lists to an exponential size.
        return "" if isinstance(value, list | dict) else format_cell(value)

    return {
        format_scalar(code): {format_scalar(heading): format_scalar(cell) for heading, cell in value.items()}
        if isinstance(value, dict)
        else format_scalar(value)
        for code, value in codes.items()
    }
