"""Decodes the text of label files, and parses their lines and times."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import charset_normalizer

from ser.corpora.sources import CorpusError
from ser.corpora.vocabulary import clean_cell, normalize_heading, normalize_word

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNGROUPED_NUMBER = re.compile(r"\d{4,}(?:[.,]\d+)?|0[.,]\d+|\d+[.,](?:\d{1,2}|\d{4,})")
# A point or a comma separates thousands only if it recurs, or if a decimal separator follows it.
_GROUPED_NUMBER = re.compile(
    r"-?(?!\d+[.,]\d+ ?s?$)\d{1,3}(?P<separator>[,. '])\d{3}(?:(?P=separator)\d{3})*"
    r"(?:(?!(?P=separator))[.,]\d+)? ?s?"
)
_NAMED_CHANNELS = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}


def decode_text(data: bytes, name: str, *, trust_latin: bool = False) -> str:
    """Decode `data` as UTF-8, UTF-16 or Windows-1252, or raise a `CorpusError` that names the file `name`.

    `trust_latin` is for formats whose only legacy encoding is Western European.
    """
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1)
    best_match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    text = str(best_match or "").replace("\0", "")
    # Another alphabet that is decoded as Windows-1252 appears as runs of accented letters.
    is_undecodable = best_match is None or (
        not trust_latin and best_match.encoding == "cp1252" and re.search(r"[\xa1-\xff]{3}", text)
    )
    if data and is_undecodable:
        raise CorpusError(f"{name} is not saved as UTF-8, so its text cannot be decoded. Save it as UTF-8.")
    return text


def iter_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` with their terminators. Unlike `str.splitlines`, only CR and LF end a line."""
    return (match[0] for match in re.finditer(r"[^\r\n]+(?:\r\n?|\n|\Z)|\r\n?|\n", text))


def is_milliseconds_heading(heading: str) -> bool:
    return bool(re.search(r"(?<!ss)(ms|msecs?|millis|milliseconds?)$", normalize_heading(heading)))


def has_decimal_marks(cells: Iterable[str]) -> bool:
    """Return whether any of the numbers in `cells` shows that a point or a comma does not separate thousands."""
    return any(_UNGROUPED_NUMBER.fullmatch(cell.strip()) for cell in cells)


def parse_seconds(
    cell: str, heading: str, location: str, *, allow_negative: bool = False, is_decimal: bool = False
) -> float:
    """Return the time in `cell` in seconds. An error message starts with `location`.

    The accepted forms are 1.5, 1,5, 0:01.5, 0:00:01.5 and audformat's 0 days 00:00:01.5. If `heading` ends in
    ms, the value is in milliseconds, and 1.500 or 1,500 is rejected as ambiguous unless `is_decimal` is set.
    """
    is_milliseconds = is_milliseconds_heading(heading)
    text = normalize_word(cell)
    if is_milliseconds and not is_decimal and (match := re.fullmatch(r"[1-9]\d{0,2}([,.])\d{3}", text)):
        raise CorpusError(
            f"{location} gives {heading} as {cell}, whose {'comma' if match[1] == ',' else 'point'} may separate "
            "thousands or decimals. Give whole milliseconds without a separator."
        )
    if match := _GROUPED_NUMBER.fullmatch(text):
        text = text.replace(match["separator"], "")
    text = text.replace(",", ".")
    if text == "0 days":
        text = "0"
    total = math.nan
    if match := re.fullmatch(r"(?:0 days )?(?:(?:(\d+):)?(\d+):)?([\d.e+-]+) ?s?", text):
        with suppress(ValueError):
            hours, minutes, remainder = (float(part or 0) for part in match.groups())
            total = 3600 * hours + 60 * minutes + remainder
    if not math.isfinite(total) or (total < 0 and not allow_negative):
        raise CorpusError(
            f"{location} gives {heading} as {cell}. Give seconds, such as 61.5, or a time, such as 1:01.5."
        )
    return total / 1000 if is_milliseconds and ":" not in text else total


def is_channel_name(cell: str) -> bool:
    return cell.lower() in (*_NAMED_CHANNELS, *"012345678")


def parse_channel(cell: str, location: str, first_number: int = 1) -> int:
    """Convert a channel's side, letter or number from `first_number` to an index. Return -1 if `cell` is blank."""
    number = clean_cell(cell)
    if not number:
        return -1
    if number.lower() in _NAMED_CHANNELS:
        return _NAMED_CHANNELS[number.lower()]
    if not re.fullmatch("[0-8]", number) or int(number) < first_number:
        raise CorpusError(f"{location} gives the channel as {number}. Count channels from 1.")
    return int(number) - first_number
