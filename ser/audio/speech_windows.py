"""The speech of one channel, and its division into the windows that the models encode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import Span, intersect_spans, merge_spans, sum_durations_s
from ser.audio.speech import STEP_S, compute_envelope, normalise

# The duration of a short word. A shorter window has too few frames to measure.
MIN_SPEECH_S = 0.3
MAX_UNSPLIT_SPEECH_S = 7.0
MAX_PAUSE_S = 2.0
_TARGET_WINDOW_S = 1.5
_MAX_SPAN_S = 4.5
# The width of the range in which a cut in continuous speech moves to the quietest step.
_CUT_SEARCH_S = 0.6


@dataclass(frozen=True, eq=False)
class SpeechWindow:
    """A selection of speech: a channel's whole waveform, and the selected spans of it, in order.

    The spans may be one window of a few seconds, or all the speech of one voice, which `split_into_windows`
    divides into such windows.
    """

    channel: int
    waveform: Waveform
    spans: tuple[Span, ...]

    @staticmethod
    def merge(windows: Sequence[SpeechWindow]) -> SpeechWindow:
        """Merge `windows` of one channel, in time order, into one."""
        spans = [span for window in windows for span in window.spans]
        return replace(windows[0], spans=tuple(merge_spans(spans, 1 / SAMPLE_RATE)))

    @property
    def speech_s(self) -> float:
        return sum_durations_s(self.spans)

    @property
    def start_s(self) -> float:
        return self.spans[0].start_s

    @property
    def end_s(self) -> float:
        return self.spans[-1].end_s

    @property
    def extent(self) -> Span:
        return Span(self.start_s, self.end_s)

    def extract_speech(self) -> Waveform:
        """Return the models' input: the spans concatenated, without DC offset and at a fixed level."""
        return normalise(np.concatenate([span.slice_waveform(self.waveform) for span in self.spans]))

    def slice_speech(self, start_s: float, end_s: float) -> SpeechWindow:
        """Return the part from `start_s` to `end_s`, both times in `extract_speech()`, which omits the pauses."""
        spans = []
        elapsed_speech_s = 0.0
        for span in self.spans:
            offset_s = span.start_s - elapsed_speech_s
            spans += intersect_spans([span], Span(offset_s + start_s, offset_s + end_s))
            elapsed_speech_s += span.duration_s
        return replace(self, spans=tuple(span for span in spans if span.duration_s > 1 / SAMPLE_RATE))

    def split_into_windows(self) -> list[SpeechWindow]:
        """Split the speech into windows of a few seconds, at pauses where possible.

        No window contains a pause longer than `MAX_PAUSE_S`. A short clip is split at such pauses only.
        """
        utterances: list[list[Span]] = []
        for span in self.spans:
            if not utterances or span.start_s - utterances[-1][-1].end_s > MAX_PAUSE_S:
                utterances.append([])
            utterances[-1].append(span)
        if self.speech_s > MAX_UNSPLIT_SPEECH_S:
            utterances = [group for utterance in utterances for group in self._group_spans(utterance)]
        return [
            replace(self, spans=tuple(spans))
            for spans in utterances
            if sum_durations_s(spans) >= MIN_SPEECH_S
        ]

    def _group_spans(self, spans: list[Span]) -> list[list[Span]]:
        groups: list[list[Span]] = [[]]
        for part in (part for span in spans for part in self._split_span(span)):
            if sum_durations_s(groups[-1]) >= _TARGET_WINDOW_S:
                groups.append([])
            groups[-1].append(part)
        if (
            len(groups) > 1
            and sum_durations_s(groups[-1]) < 1
            and sum_durations_s(groups[-2]) < MAX_UNSPLIT_SPEECH_S - 1
        ):
            tail = groups.pop()
            groups[-1] += tail
        return groups

    def _split_span(self, span: Span) -> list[Span]:
        part_count = int(np.ceil(span.duration_s / _MAX_SPAN_S))
        even_cuts_s = np.linspace(span.start_s, span.end_s, part_count + 1)[1:-1].tolist()
        cuts_s = [self._find_quietest_time(cut_s) for cut_s in even_cuts_s]
        return [Span(*pair) for pair in pairwise([span.start_s, *cuts_s, span.end_s])]

    def _find_quietest_time(self, centre_s: float) -> float:
        search_span = Span(centre_s - _CUT_SEARCH_S / 2, centre_s + _CUT_SEARCH_S / 2)
        quietest_step = int(compute_envelope(search_span.slice_waveform(self.waveform)).argmin())
        return search_span.start_s + (quietest_step + 0.5) * STEP_S
