"""Reads JSON Lines, and JSON files that hold a list of objects."""

import json
import re
from collections.abc import Iterator
from functools import partial

from ser.corpora.formats.label_studio import is_task, iter_task_records
from ser.corpora.formats.sheets import Sheet
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.sources import CorpusError
from ser.corpora.text_parsing import decode_text, iter_lines


def read_json_records(data: bytes, name: str, ignored: IgnoredItems) -> list[Sheet]:
    """Return the objects as one sheet, or no sheet for another kind of JSON, such as settings.

    NeMo names its JSON Lines `.json`, so the content decides the format.
    """
    text = decode_text(data, name)
    if name.lower().endswith(".json") and not re.match(r"\s*(\[\s*\{|\{.*\}[ \t]*(\r|\n|\Z))", text):
        return []
    if not re.match(r"\s*\[", text):
        return [Sheet.from_records(name, partial(_iter_line_records, text, name))]
    try:
        records = list(enumerate(json.loads(text), 1))
    except (ValueError, RecursionError) as error:
        raise CorpusError(f"{name} is not valid JSON: {error}.") from error
    if not all(isinstance(record, dict) for _, record in records):
        raise CorpusError(f"{name} is not a list of JSON objects.")
    if all(is_task(record) for _, record in records):
        records = [
            (number, record) for number, task in records for record in iter_task_records(task, name, ignored)
        ]
    return [Sheet.from_records(name, records.__iter__)]


def _iter_line_records(text: str, name: str) -> Iterator[tuple[int, dict]]:
    for line_number, line in enumerate(iter_lines(text), 1):
        if not line.strip():
            continue
        try:
            yield line_number, dict(json.loads(line).items())
        except (ValueError, AttributeError, RecursionError) as error:
            raise CorpusError(
                f"Line {line_number} of {name} is not a JSON object. Fix or remove it."
            ) from error
