"""Fits a recognizer to the pauses in speech: the chunks that it takes in one pass, and its words' start times."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import Span, merge_spans
from ser.audio.speech import STEP_S, compute_envelope
from ser.audio.speech_windows import SpeechWindow
from ser.text.transcript import Word

# A shorter pause is kept whole, since it may hold a quiet word, and the recognizer punctuates by it.
_MAX_RETAINED_PAUSE_S = 0.8
_SPAN_MARGIN_S = 0.15
# A cut goes where the level over this many steps is lowest, so that a pause wins over a plosive's closure.
_PAUSE_STEPS = 9
# How far a cut may move from its even position, as a fraction of the chunk's even length.
_CUT_RANGE = 0.3
_MAX_ALIGNMENT_DELAY_S = 0.6


def include_pauses(speech: SpeechWindow) -> SpeechWindow:
    """Return `speech` with its short pauses, and with a margin of each long one."""
    duration_s = len(speech.waveform) / SAMPLE_RATE
    spans = merge_spans(speech.spans, _MAX_RETAINED_PAUSE_S)
    return replace(
        speech,
        spans=tuple(
            Span(max(span.start_s - _SPAN_MARGIN_S, 0), min(span.end_s + _SPAN_MARGIN_S, duration_s))
            for span in spans
        ),
    )


def split_into_chunks(speech: SpeechWindow, max_chunk_s: float) -> list[SpeechWindow]:
    """Split `speech` at pauses into chunks of similar length, none longer than `max_chunk_s`."""
    chunks = []
    while speech.speech_s > max_chunk_s:
        even_s = speech.speech_s / math.ceil(speech.speech_s / max_chunk_s)
        chunk, speech = _split_at_pause(
            speech, (1 - _CUT_RANGE) * even_s, min((1 + _CUT_RANGE) * even_s, max_chunk_s)
        )
        chunks.append(chunk)
    return [*chunks, speech]


def split_in_two(speech: SpeechWindow) -> tuple[SpeechWindow, SpeechWindow]:
    """Split `speech` at a pause in its middle half."""
    return _split_at_pause(speech, 0.25 * speech.speech_s, 0.75 * speech.speech_s)


def _split_at_pause(
    speech: SpeechWindow, earliest_s: float, latest_s: float
) -> tuple[SpeechWindow, SpeechWindow]:
    """Split `speech` at its quietest moment from `earliest_s` to `latest_s`, both times in `extract_speech()`."""
    envelope = compute_envelope(speech.slice_speech(earliest_s, latest_s).extract_speech())
    level = np.convolve(envelope, np.ones(_PAUSE_STEPS), "valid")
    cut_s = earliest_s + (int(level.argmin()) + _PAUSE_STEPS / 2) * STEP_S
    return speech.slice_speech(0, cut_s), speech.slice_speech(cut_s, math.inf)


def snap_to_onsets(words: Sequence[Word], voices: Sequence[SpeechWindow]) -> list[Word]:
    """Start each word that follows a pause where the speech of `voices` resumes.

    The alignment gives a pause to either of its neighbours, so such a word starts too early or too late.
    """
    starts_s, ends_s = np.array([(span.start_s, span.end_s) for span in SpeechWindow.merge(voices).spans]).T
    snapped: list[Word] = []
    for word in words:
        overlaps_s = np.minimum(ends_s, word.end_s) - np.maximum(starts_s, word.start_s)
        onset_s = float(starts_s[overlaps_s.argmax()])
        earliest_s = max(word.start_s - _MAX_ALIGNMENT_DELAY_S, snapped[-1].end_s if snapped else 0)
        snapped.append(replace(word, start_s=onset_s) if earliest_s <= onset_s < word.end_s else word)
    return snapped
