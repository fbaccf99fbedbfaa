"""Reads Praat TextGrids in the long, short and chronological text formats.

Each format is a sequence of numbers, quoted strings and flags. All other text is a comment.
"""

import math
import re

from ser.corpora.formats.tiers import AnnotatedRecording, Interval, Tier
from ser.corpora.sources import CorpusError
from ser.corpora.text_parsing import decode_text

_TOKEN = re.compile(
    r'"(?P<string>(?:[^"]++|"")*+)"|![^\n]*|<(?P<flag>\w+)>|(?P<number>[-+]?\.?\d[\d.eE+-]*)|[^\s"=]+'
)
_CHRONOLOGICAL_FILE_TYPE = "Praat chronological TextGrid text file"
_IS_POINT_TIER = {"IntervalTier": False, "TextTier": True}


class _TokenReader:
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name
        self._tokens = (match for match in _TOKEN.finditer(text) if match.lastgroup)
        self._next_token = next(self._tokens, None)

    @property
    def is_exhausted(self) -> bool:
        return self._next_token is None

    def build_error(self, expected: str) -> CorpusError:
        offset = self._next_token.start() if self._next_token else len(self._text)
        line_number = self._text.count("\n", 0, offset) + 1
        return CorpusError(
            f"{self._name} is damaged: expected {expected} at line {line_number}. Save it again in Praat."
        )

    def read_token(self, kind: str) -> str:
        token = self._next_token
        if token is None or token.lastgroup != kind:
            raise self.build_error(f"a {kind}")
        self._next_token = next(self._tokens, None)
        return token[kind]

    def read_string(self) -> str:
        return self.read_token("string").replace('""', '"')

    def read_number(self) -> float:
        try:
            number = float(self.read_token("number"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.build_error("a finite number")
        return number

    def skip_time_domain(self) -> None:
        self.read_number()
        self.read_number()


def read_textgrid(data: bytes, name: str) -> list[AnnotatedRecording]:
    """Return the tiers of a TextGrid, without their blank intervals."""
    if data.startswith(b"ooBinaryFile"):
        raise CorpusError(f"{name} is a binary TextGrid. In Praat, choose Save as text file.")
    reader = _TokenReader(re.sub(r"\r\n?", "\n", decode_text(data, name, trust_latin=True)), name)
    is_chronological = reader.read_string() == _CHRONOLOGICAL_FILE_TYPE
    tiers = _read_chronological_tiers(reader) if is_chronological else _read_sequential_tiers(reader)
    return [AnnotatedRecording(tiers)]


def _read_sequential_tiers(reader: _TokenReader) -> list[Tier]:
    if not reader.read_string().startswith("TextGrid"):
        raise reader.build_error("the object class TextGrid")
    reader.skip_time_domain()
    tier_count = int(reader.read_number()) if reader.read_token("flag") == "exists" else 0
    tiers = []
    for _ in range(tier_count):
        tier, is_point_tier = _read_tier_header(reader)
        for _ in range(int(reader.read_number())):
            _append_annotation(reader, tier, is_point_tier)
        tiers.append(tier)
    # Praat would discard the annotations after a count that is too low.
    if not reader.is_exhausted:
        raise reader.build_error("the end of the file")
    return tiers


def _read_chronological_tiers(reader: _TokenReader) -> list[Tier]:
    reader.skip_time_domain()
    headers = [_read_tier_header(reader) for _ in range(int(reader.read_number()))]
    while not reader.is_exhausted:
        tier_number = int(reader.read_number())
        if not 1 <= tier_number <= len(headers):
            raise reader.build_error(f"a tier number from 1 to {len(headers)}")
        _append_annotation(reader, *headers[tier_number - 1])
    return [tier for tier, _ in headers]


def _read_tier_header(reader: _TokenReader) -> tuple[Tier, bool]:
    """Return an empty tier, and whether it holds points."""
    is_point_tier = _IS_POINT_TIER.get(reader.read_string())
    if is_point_tier is None:
        raise reader.build_error("IntervalTier or TextTier")
    tier = Tier(reader.read_string())
    reader.skip_time_domain()
    return tier, is_point_tier


def _append_annotation(reader: _TokenReader, tier: Tier, is_point_tier: bool) -> None:
    start_s = reader.read_number()
    end_s = start_s if is_point_tier else reader.read_number()
    if text := reader.read_string().strip():
        tier.intervals.append(Interval(start_s, end_s, text))
