"""Time spans of a recording, and operations on them."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE


def format_timestamp(seconds: float) -> str:
    """Format `seconds` as m:ss, rounded down."""
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


@dataclass(frozen=True)
class Span:
    """A time interval, in seconds from the start of the recording."""

    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def timestamp_range(self) -> str:
        return f"{format_timestamp(self.start_s)}–{format_timestamp(math.ceil(self.end_s))}"

    def slice_waveform(self, waveform: Waveform, rate: int = SAMPLE_RATE) -> Waveform:
        """Return this span of `waveform`, as float32."""
        return waveform[round(self.start_s * rate) : round(self.end_s * rate)].astype("float32", copy=False)

    def compute_overlap_s(self, other: Span) -> float:
        return max(min(self.end_s, other.end_s) - max(self.start_s, other.start_s), 0)


@dataclass(frozen=True)
class LabelledSpan(Span):
    """A span of one channel, with its speaker and labels. A clip is one that covers its whole recording."""

    channel: int = 0
    speaker: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)


def sum_durations_s(spans: Iterable[Span]) -> float:
    return sum(span.duration_s for span in spans)


def merge_spans(spans: Iterable[Span], max_gap_s: float = 0) -> list[Span]:
    """Sort `spans`, and merge those that overlap or are at most `max_gap_s` apart."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start_s):
        if merged and span.start_s - merged[-1].end_s <= max_gap_s:
            merged[-1] = Span(merged[-1].start_s, max(merged[-1].end_s, span.end_s))
        else:
            merged.append(Span(span.start_s, span.end_s))
    return merged


def intersect_spans(spans: Iterable[Span], bounds: Span) -> list[Span]:
    """Return the parts of `spans` that lie within `bounds`."""
    overlapping = (span for span in spans if span.compute_overlap_s(bounds))
    return [Span(max(span.start_s, bounds.start_s), min(span.end_s, bounds.end_s)) for span in overlapping]


def intersect_sorted_spans(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    """Return the times that `first` and `second` share. Each must be in order, without overlaps."""
    shared = []
    for span in first:
        start = bisect_left(second, span.start_s, key=attrgetter("end_s"))
        end = bisect_left(second, span.end_s, key=attrgetter("start_s"))
        shared += intersect_spans(second[start:end], span)
    return shared
