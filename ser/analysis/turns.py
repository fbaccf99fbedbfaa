"""Finds when each voice speaks, and when someone else speaks at the same time."""

from collections import Counter
from itertools import groupby
from operator import itemgetter

from ser.analysis.encoding import EncodedVoice
from ser.analysis.verdicts import round_float
from ser.audio.spans import Span, intersect_sorted_spans, merge_spans
from ser.audio.speech import find_runs
from ser.models.diarization_head import OVERLAP_COLUMN
from ser.models.thresholds import DecisionThresholds

# A shorter pause does not end a turn, unless someone else speaks in it.
_MAX_TURN_GAP_S = 1.0
# Consecutive speakers can overlap by less, through padding and rounding.
_MIN_OVERLAP_S = 0.3


def _round_span(span: Span) -> Span:
    return Span(round_float(span.start_s, 2), round_float(span.end_s, 2))


def find_turns(voices: list[EncodedVoice]) -> list[tuple[Span, ...]]:
    """Return each voice's turns."""
    speech_spans = sorted(
        (voice.channel, span.start_s, span.end_s, speaker)
        for speaker, voice in enumerate(encoded.voice for encoded in voices)
        for span in voice.spans
    )
    turns: list[list[Span]] = [[] for _ in voices]
    for speaker, run in groupby(speech_spans, itemgetter(3)):
        spans = (_round_span(Span(start_s, end_s)) for _, start_s, end_s, _ in run)
        turns[speaker] += merge_spans(spans, _MAX_TURN_GAP_S)
    return list(map(tuple, turns))


def find_overlaps(voices: list[EncodedVoice], thresholds: DecisionThresholds) -> list[tuple[Span, ...]]:
    """Return, for each voice, the parts of its speech in which someone else speaks too."""
    speech = [encoded.voice for encoded in voices]
    speaker_counts = Counter(voice.channel for voice in speech)
    overlaps = []
    for encoded, voice in zip(voices, speech, strict=True):
        other_channels = (span for other in speech if other.channel != voice.channel for span in other.spans)
        spans = intersect_sorted_spans(voice.spans, merge_spans(other_channels))
        if speaker_counts[voice.channel] > 1:
            spans += _find_overlapped_blocks(encoded, thresholds)
        overlaps.append(
            tuple(_round_span(span) for span in merge_spans(spans) if span.duration_s >= _MIN_OVERLAP_S)
        )
    return overlaps


def _find_overlapped_blocks(encoded: EncodedVoice, thresholds: DecisionThresholds) -> list[Span]:
    spans: list[Span] = []
    for window in encoded.encoded_windows:
        edges_s, _ = window.compute_block_edges()
        is_overlapped = window.block_embeddings[:, OVERLAP_COLUMN] >= thresholds.overlap_min_log_odds
        for start, end in find_runs(is_overlapped):
            spans += window.voice.slice_speech(edges_s[start], edges_s[end]).spans
    return spans
