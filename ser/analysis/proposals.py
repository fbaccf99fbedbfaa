"""Proposes where to split a long recording into clips: at pauses, and at changes of speaker."""

from collections.abc import Iterator, Sequence

from ser.analysis.encoding import encode_voices
from ser.analysis.turns import find_overlaps, find_turns
from ser.audio.decode import Recording
from ser.audio.spans import LabelledSpan, Span, intersect_spans, merge_spans
from ser.models.bundle import ModelBundle

# A pause of this length ends a clip.
_MIN_PAUSE_S = 0.4
_MIN_CLIP_S = 0.5
# A longer clip is split at the ends of its windows.
_MAX_CLIP_S = 10.0
# This label is "yes" on a span in which another speaker talks too.
OVERLAP_COLUMN = "overlapped"
_MIN_OVERLAP_S = 0.2


def propose_spans(
    recording: Recording, bundle: ModelBundle, *, speakers: int | None = None
) -> list[LabelledSpan]:
    """Return the clips' spans in order of time, with speaker numbers from 1 and overlaps marked."""
    voices = encode_voices(recording, bundle, speakers=speakers)
    spans = []
    overlaps_by_voice = find_overlaps(voices, bundle.thresholds)
    for index, (encoded, turns, overlaps) in enumerate(
        zip(voices, find_turns(voices), overlaps_by_voice, strict=True)
    ):
        voice = encoded.voice
        ends_s = [window.end_s for window in encoded.windows]
        phrases = merge_spans(voice.spans, _MIN_PAUSE_S)
        for turn in turns:
            spans += [
                LabelledSpan(
                    round(span.start_s, 3),
                    round(span.end_s, 3),
                    voice.channel,
                    str(index + 1),
                    _label_overlap(span, overlaps),
                )
                for phrase in intersect_spans(phrases, turn)
                for span in _split_long_span(phrase, ends_s)
                if span.duration_s >= _MIN_CLIP_S
            ]
    return sorted(spans, key=lambda span: span.start_s)


def _label_overlap(span: Span, overlaps: Sequence[Span]) -> dict[str, str]:
    is_overlapped = any(span.compute_overlap_s(overlap) >= _MIN_OVERLAP_S for overlap in overlaps)
    return {OVERLAP_COLUMN: "yes"} if is_overlapped else {}


def _split_long_span(span: Span, cuts_s: Sequence[float]) -> Iterator[Span]:
    inner_cuts_s = [cut_s for cut_s in cuts_s if span.start_s + 1 < cut_s < span.end_s - 1]
    if span.duration_s <= _MAX_CLIP_S or not inner_cuts_s:
        yield span
        return
    cut_s = min(inner_cuts_s, key=lambda cut_s: abs(2 * cut_s - span.start_s - span.end_s))
    yield from _split_long_span(Span(span.start_s, cut_s), inner_cuts_s)
    yield from _split_long_span(Span(cut_s, span.end_s), inner_cuts_s)
