"""Reads the regions of Label Studio's exports: JSON, and the flat forms JSON-MIN, CSV and TSV."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ser.corpora.formats.sheets import format_cell
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.vocabulary import find_standard_column

_VALUE_KEYS = ("labels", "choices", "text", "rating", "number", "taxonomy", "datetime")


@dataclass
class Region:
    """A labelled span. The times are as written, and `channel` counts from 0."""

    start: str
    end: str
    channel: str
    cells: dict[str, str]


def is_task(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def iter_task_records(
    task: Mapping[str, Any], name: str, ignored: IgnoredItems
) -> Iterator[dict[str, object]]:
    """Yield one record in the flat form for each annotation of a task of the JSON export."""
    if isinstance(predictions := task.get("predictions"), list):
        ignored.add(len(predictions), "prediction", "by a model in Label Studio", name)
    annotations = [item for item in _select_objects(task["annotations"]) if not item.get("was_cancelled")]
    ignored.add(len(task["annotations"]) - len(annotations), "annotation", "skipped in Label Studio", name)
    for annotation in annotations or [{}]:
        values = defaultdict(list)
        for result in _select_objects(annotation.get("result")):
            if isinstance(result.get("value"), dict):
                values[format_cell(result.get("from_name"))].append(result["value"])
            else:
                ignored.add(1, "relation", "between regions in Label Studio", name)
        yield task["data"] | {
            heading: items if all(map(_is_region, items)) else ", ".join(map(_format_value, items))
            for heading, items in values.items()
        }


def split_regions(cells: Mapping[str, str], name: str, ignored: IgnoredItems) -> list[Region]:
    """Return the regions in a row's `cells`, each with the row's other cells. Most rows have none."""
    lists = {heading: items for heading, cell in cells.items() if (items := _parse_list(cell))}
    region_lists = {heading: items for heading, items in lists.items() if all(map(_is_region, items))}
    regions: dict[tuple[str, str, str, int], Region] = {}
    for heading, items in region_lists.items():
        # One control gives each region one result, so a second with the same times is of another region.
        counts: Counter[tuple[str, str, str]] = Counter()
        for item in items:
            bounds = (
                format_cell(item["start"]),
                format_cell(item["end"]),
                format_cell(item.get("channel") or 0),
            )
            counts[bounds] += 1
            region = regions.setdefault((*bounds, counts[bounds]), Region(*bounds, {}))
            region.cells[heading] = _format_value(item)
    for heading, cell in cells.items():
        if not regions or heading in region_lists or not cell.strip():
            continue
        # The flat forms list a per-region answer without its times, in the order of the regions.
        is_per_region = heading in lists or find_standard_column(heading) == "transcript"
        texts = (
            list(map(_format_value, lists.get(heading, [cell]))) if is_per_region else [cell] * len(regions)
        )
        if len(texts) == len(regions):
            for region, text in zip(regions.values(), texts, strict=True):
                region.cells[heading] = text or ""
        else:
            ignored.add(len(texts), "answer", "without a known region", f"{heading} in {name}")
    return list(regions.values())


def _parse_list(cell: str) -> list:
    if re.match(r'\s*\[\s*[{"]', cell):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
    # pandas saves a JSON-MIN export as CSV in Python's notation.
    if re.match(r"\[\{'", cell):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(ast.literal_eval(cell))
    return []


def _select_objects(items: object) -> list[dict]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _is_region(item: object) -> bool:
    # Word timings from a speech recognizer also have a start and an end, but their text is not a list.
    return (
        isinstance(item, dict)
        and {"start", "end"} <= item.keys()
        and ("channel" in item or any(isinstance(item.get(key), list) for key in _VALUE_KEYS))
    )


def _format_value(item: object) -> str:
    value = next((item[key] for key in _VALUE_KEYS if key in item), None) if isinstance(item, dict) else item
    return ", ".join(map(format_cell, value)) if isinstance(value, list) else format_cell(value)
