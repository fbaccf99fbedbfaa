"""Finds the silence that a container's timestamps imply, so that decoded times match a player's."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import av
from av.container import InputContainer

# Other formats store no timestamps, and FFmpeg's estimates for them can drift from the samples.
_TIMESTAMPED_FORMATS = {"mov", "matroska", "mpegts", "mpeg", "flv", "asf", "avi", "ogg"}
# Smaller offsets come from codec delay and from rounded timestamps.
_MIN_GAP_S = 0.1
# A longer step forwards, or one backwards, is a discontinuity: the timestamps restart from another origin.
MAX_GAP_S = 60 * 60
_MIN_BACKWARD_STEP_S = 0.5
# A step counts only if this many frames confirm it, so that one corrupt timestamp moves nothing.
_LOOKAHEAD_FRAME_COUNT = 8


def has_timestamps(container: InputContainer) -> bool:
    return not _TIMESTAMPED_FORMATS.isdisjoint(container.format.name.split(","))


def compute_track_delays_s(
    container: InputContainer, tracks: list[av.AudioStream], first_packet_times_s: dict[int, float]
) -> list[float]:
    """Return the time from the start of the earliest stream, video included, to the start of each of `tracks`.

    `first_packet_times_s` is keyed by index in `tracks`, and is empty for a format without timestamps.
    """
    starts_s = [float((track.start_time or 0) * (track.time_base or 0)) for track in tracks]
    for index, time_s in first_packet_times_s.items():
        # FFmpeg gives the container's start to a track that begins after the seconds that it probes.
        if time_s - starts_s[index] >= _MIN_GAP_S:
            starts_s[index] = time_s
    origin_s = min(starts_s)
    if first_packet_times_s and container.start_time is not None:
        container_start_s = container.start_time / av.time_base
        if _MIN_GAP_S <= origin_s - container_start_s <= MAX_GAP_S:
            origin_s = container_start_s
    return [start_s - origin_s for start_s in starts_s]


def clear_first_page_times(packets: Iterable[av.Packet], track: av.AudioStream) -> Iterator[av.Packet]:
    """Yield the `packets` of `track`, without the timestamps of the first page if it is Vorbis in Ogg.

    FFmpeg counts that page from 0 even in an excerpt of a longer stream, which would look like a gap after it.
    """
    is_ogg_vorbis = (track.container.format.name, track.codec_context.name) == ("ogg", "vorbis")
    first_position = None
    for packet in packets:
        first_position = first_position or packet.pos
        if is_ogg_vorbis and packet.pos == first_position:
            packet.pts = None
            packet.dts = None
        yield packet


def iter_frames_with_silence(frames: Iterable[av.AudioFrame]) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each frame of one track, after the total seconds of the gaps between the first frame and it."""
    timed_frames = _iter_frame_offsets(frames)
    window = deque(islice(timed_frames, _LOOKAHEAD_FRAME_COUNT))
    reference_offset_s = 0.0
    silence_s = 0.0
    while window:
        if abs(window[0][0] - reference_offset_s) >= _MIN_GAP_S and len(window) > 1:
            steps_s = [offset_s - reference_offset_s for offset_s, _ in window]
            if min(steps_s) >= _MIN_GAP_S:
                reference_offset_s += min(steps_s)
                if min(steps_s) <= MAX_GAP_S:
                    silence_s += min(steps_s)
            elif max(steps_s) <= -_MIN_BACKWARD_STEP_S:
                reference_offset_s += max(steps_s)
        yield silence_s, window.popleft()[1]
        window.extend(islice(timed_frames, 1))


def _iter_frame_offsets(frames: Iterable[av.AudioFrame]) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each frame, after its timestamp minus the duration of the frames before it, relative to the first one's.

    Packet durations cannot be used for this, because MP4 stores a gap as a long packet.
    """
    decoded_s = 0.0
    offset_s = 0.0
    origin_s = None
    for frame in frames:
        if frame.time is not None:
            origin_s = frame.time - decoded_s if origin_s is None else origin_s
            offset_s = frame.time - decoded_s - origin_s
        decoded_s += frame.samples / max(frame.sample_rate, 1)
        yield offset_s, frame
