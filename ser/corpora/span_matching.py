"""Finds the intervals that describe each span, in time proportional to the input and the matches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from ser.audio.spans import Span
from ser.corpora.sources import CorpusError

_MAX_MATCHES_PER_SPAN = 100


def match_spans(spans: Sequence[Span], candidates: Sequence[Span], name: str) -> list[list[int]]:
    """Return, for each span, the ascending indices of the candidates that overlap half of the shorter of the two.

    That holds exactly if either contains the other's midpoint. `name` is the file to name in an error.
    """
    matches: list[set[int]] = [set() for _ in spans]
    remaining_count = 2 * _MAX_MATCHES_PER_SPAN * (len(spans) + len(candidates))
    for is_reversed, pairs in enumerate(
        (_iter_contained_midpoints(spans, candidates), _iter_contained_midpoints(candidates, spans))
    ):
        for pair in pairs:
            span_index, candidate_index = pair[::-1] if is_reversed else pair
            matches[span_index].add(candidate_index)
            remaining_count -= 1
            if remaining_count < 0:
                raise CorpusError(
                    f"The annotations of {name} each overlap more than {_MAX_MATCHES_PER_SPAN} others on average. "
                    "Check their end times."
                )
    return [sorted(indices) for indices in matches]


def _iter_contained_midpoints(outer: Sequence[Span], inner: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs for which the span of `outer` contains the midpoint of the span of `inner`."""
    midpoints_s = [(span.start_s + span.end_s) / 2 for span in inner]
    order = sorted(range(len(inner)), key=midpoints_s.__getitem__)
    midpoints_s.sort()
    for outer_index, span in enumerate(outer):
        for rank in range(bisect_left(midpoints_s, span.start_s), bisect_right(midpoints_s, span.end_s)):
            # A point on the boundary between two spans belongs to the second.
            if midpoints_s[rank] < span.end_s or inner[order[rank]].duration_s:
                yield outer_index, order[rank]
