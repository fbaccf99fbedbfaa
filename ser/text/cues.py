"""Finds the phrases of a transcript that are typical of phone scams. A cue is never a verdict of fraud."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from ser.audio.spans import Span
from ser.text.cue_classifier import load_cue_classifier
from ser.text.cue_normalization import normalize_text
from ser.text.cue_patterns import ENGLISH_PATTERNS, CueKind
from ser.text.transcript import TranscriptSegment

CUE_LANGUAGES = ("en",)
CUE_TITLES: dict[CueKind, str] = {
    "organisation": "Claimed organisation",
    "threat": "Threat",
    "urgency": "Urgency",
    "money": "Sum of money",
    "demand": "Demand to pay, or for a code or access",
    "offer": "Prize or offer",
    "press_or_call": "Demand to press or call",
    "callback_number": "Callback number",
}
# Ordinary speech has isolated matches. So a match is a cue only within this time of an anchor, which is a specific
# phrase, or a cluster of matches that differ in their kind or source.
_MAX_ANCHOR_DISTANCE_S = 45.0
_MIN_CLUSTER_SIZE = 3
_MAX_CLUSTER_DURATION_S = 15.0
# No phrase continues across a longer pause.
_MAX_PAUSE_S = 5.0
# A quote extends to each end of its clause, if that adds at most this many words.
_MAX_QUOTE_EXTENSION_WORDS = 10
_CLAUSE_BOUNDARY = re.compile(r"[,;:!?]\s|(?<!\.\w)\.\s")


@dataclass(frozen=True)
class Cue(Span):
    """`text` is quoted from the transcript, and the span is that of the sentences that hold it."""

    kind: CueKind
    text: str


class _Match(NamedTuple):
    """`start` and `end` index the characters of the joined transcript."""

    start: int
    end: int
    kind: CueKind
    source: Literal["specific", "ambiguous", "classifier"]


def find_cues(transcript: Sequence[TranscriptSegment]) -> tuple[Cue, ...]:
    """Return the cues in one speaker's `transcript`, in time order. Only English phrases are found."""
    text = " ".join(segment.text for segment in transcript)
    offsets = list(accumulate((len(segment.text) + 1 for segment in transcript), initial=0))

    def get_segment_index(character_index: int) -> int:
        return bisect_right(offsets, character_index) - 1

    def get_start_s(match: _Match) -> float:
        return transcript[get_segment_index(match.start)].start_s

    pause_offsets = [
        offsets[index]
        for index, (previous, segment) in enumerate(pairwise(transcript), 1)
        if segment.start_s - previous.end_s > _MAX_PAUSE_S
    ]
    phrases = [
        match
        for start, end in pairwise([0, *pause_offsets, len(text)])
        for match in _iter_phrase_matches(text, start, end)
    ]
    sentences = [
        _Match(offset, offset + len(segment.text), kind, "classifier")
        for offset, segment in zip(offsets, transcript, strict=False)
        for kind in _classify_sentence(segment.text)
    ]
    anchor_times_s = _find_anchor_times([(get_start_s(match), match) for match in phrases + sentences])

    def is_near_anchor(match: _Match) -> bool:
        first_index = bisect_left(anchor_times_s, get_start_s(match) - _MAX_ANCHOR_DISTANCE_S)
        return first_index < bisect_right(anchor_times_s, get_start_s(match) + _MAX_ANCHOR_DISTANCE_S)

    # A phrase gives a shorter quote than its whole sentence.
    phrase_keys = {
        (match.kind, index)
        for match in phrases
        for index in range(get_segment_index(match.start), get_segment_index(match.end - 1) + 1)
    }
    matches = phrases + [
        match for match in sentences if (match.kind, get_segment_index(match.start)) not in phrase_keys
    ]

    # The phrases of one kind that share a sentence make one cue.
    ranges_by_kind: dict[CueKind, list[tuple[int, int]]] = {kind: [] for kind in ENGLISH_PATTERNS}
    for start, end, kind, _ in sorted(filter(is_near_anchor, matches)):
        ranges = ranges_by_kind[kind]
        if ranges and get_segment_index(start) <= get_segment_index(ranges[-1][1] - 1):
            ranges[-1] = (ranges[-1][0], max(end, ranges[-1][1]))
        else:
            ranges.append((start, end))

    def build_cue(kind: CueKind, start: int, end: int) -> Cue:
        first_index = get_segment_index(start)
        last_index = get_segment_index(end - 1)
        quote = _extend_quote(
            text[offsets[first_index] : start], text[start:end], text[end : offsets[last_index + 1] - 1]
        )
        return Cue(transcript[first_index].start_s, transcript[last_index].end_s, kind, quote)

    cues = [build_cue(kind, *bounds) for kind, ranges in ranges_by_kind.items() for bounds in ranges]
    return tuple(sorted(cues, key=lambda cue: cue.start_s))


def _find_anchor_times(timed_matches: list[tuple[float, _Match]]) -> list[float]:
    """Return the sorted times of the matches that are specific phrases, or that start a cluster."""
    ordered = sorted(timed_matches)
    times_s = [time_s for time_s, _ in ordered]
    anchor_times_s = []
    for index, (time_s, match) in enumerate(ordered):
        cluster = ordered[index : bisect_right(times_s, time_s + _MAX_CLUSTER_DURATION_S)]
        cluster_size = len({(member.kind, member.source) for _, member in cluster})
        if match.source == "specific" or cluster_size >= _MIN_CLUSTER_SIZE:
            anchor_times_s.append(time_s)
    return anchor_times_s


def _classify_sentence(sentence: str) -> list[CueKind]:
    """Return the kinds that the classifier predicts, except those with an excluded phrase in `sentence`."""
    text = normalize_text(sentence).text
    return [
        kind
        for kind in load_cue_classifier().predict_kinds(text)
        if not any(_compile_pattern(pattern).search(text) for pattern in ENGLISH_PATTERNS[kind].excluded)
    ]


def _iter_phrase_matches(text: str, start: int, end: int) -> Iterator[_Match]:
    """Yield the phrases of every kind in `text[start:end]`."""
    normalized = normalize_text(text[start:end])
    for kind, patterns in ENGLISH_PATTERNS.items():
        masked_text = normalized.text
        for pattern in patterns.excluded:
            masked_text = _compile_pattern(pattern).sub(lambda match: "_" * len(match[0]), masked_text)
        for pattern in (*patterns.specific, *patterns.ambiguous):
            for match in _compile_pattern(pattern).finditer(masked_text):
                source_start, source_end = normalized.to_source_range(*match.span())
                yield _Match(
                    start + source_start,
                    start + source_end,
                    kind,
                    "specific" if pattern in patterns.specific else "ambiguous",
                )


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    expanded = re.sub(r"~(\d+) ", r"(?:\\S+ ){0,\1}?", pattern)
    return re.compile(rf"(?<!\S)(?:{expanded})(?!\S)")


def _extend_quote(before: str, phrase: str, after: str) -> str:
    """Return `phrase` with the rest of its clause. `before` and `after` are the rest of its sentence."""
    extensions = (_CLAUSE_BOUNDARY.split(before)[-1], _CLAUSE_BOUNDARY.split(after)[0])
    prefix, suffix = (part if len(part.split()) <= _MAX_QUOTE_EXTENSION_WORDS else "" for part in extensions)
    return f"{prefix}{phrase}{suffix}".strip(" ,.")
