"""Fits the spans of a label file to their recording."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ser.audio.decode import Recording
from ser.audio.spans import LabelledSpan
from ser.corpora.sources import CorpusError

# A span may end this long after its recording, because codecs pad and trim.
MAX_OVERRUN_S = 0.25


def fit_spans(
    spans: Iterable[LabelledSpan], name: str, duration_s: float, channel_count: int
) -> list[LabelledSpan]:
    """Return `spans` with finite, distinct times in whole milliseconds, or raise if one is outside the recording.

    A stored span is identified by its channel and times, so a second one with the same times ends 1 ms earlier.
    """
    channels_by_times: dict[tuple[int, int], set[int]] = defaultdict(set)
    last_ends_ms: dict[tuple[int, int, int], int] = {}
    fitted = []
    for span in spans:
        start_ms = round(1000 * min(span.start_s, duration_s))
        key = (span.channel, start_ms, round(1000 * min(span.end_s, duration_s)))
        end_ms = last_ends_ms.get(key, key[2])
        # Channel -1 may resolve to any channel.
        while (channels := channels_by_times[start_ms, end_ms]) and (
            span.channel < 0 or channels & {-1, span.channel}
        ):
            end_ms -= 1
        if (
            end_ms <= start_ms
            or duration_s + MAX_OVERRUN_S < span.end_s < math.inf
            or span.channel >= channel_count
        ):
            channel_text = f" on channel {span.channel + 1}" if span.channel >= 0 else ""
            raise CorpusError(
                f"{name} lasts {duration_s:.1f} s on {channel_count} channel(s), and so has no span from "
                f"{span.start_s:g} to {span.end_s:g} s{channel_text}. Give times in seconds. If they are those of "
                "a longer recording, set their columns to ignore."
            )
        channels.add(span.channel)
        last_ends_ms[key] = end_ms
        fitted.append(replace(span, start_s=start_ms / 1000, end_s=end_ms / 1000))
    return fitted


def resolve_spans(spans: Iterable[LabelledSpan], recording: Recording) -> list[LabelledSpan]:
    """Fit `spans` to `recording`, and assign each one without a channel to the loudest."""

    def find_loudest_channel(span: LabelledSpan) -> int:
        levels = [span.slice_waveform(waveform).std() for waveform in recording.channels]
        return levels.index(max(levels))

    return [
        span if span.channel >= 0 else replace(span, channel=find_loudest_channel(span))
        for span in fit_spans(spans, recording.name, recording.duration_s, len(recording.channels))
    ]
