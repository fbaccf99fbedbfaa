import io
from fractions import Fraction

import av
import numpy as np
import pytest

from harness.voices import make_tone
from ser.audio.decode import SAMPLE_RATE, DecodeLimits, decode
from ser.errors import PastLimitError

RATE = 48_000
CODECS = {"mp4": "aac", "mov": "aac", "matroska": "flac", "webm": "libopus", "mpegts": "mp2"}
VIDEO_CODECS = {"webm": "libvpx", "mpegts": "mpeg2video"}


def mux_tone(container, get_shift_s, video_start_s=None):
    """Return a file with a tone of 2 s, in which the packet at `time_s` is moved by `get_shift_s(time_s)`."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        audio = output.add_stream(CODECS[container], rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.repeat(make_tone(220, 2), 3)[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        frame.pts = 0
        packets = [*audio.encode(frame), *audio.encode(None)]
        for packet in packets:
            packet.pts += round(get_shift_s(float(packet.pts * packet.time_base)) / packet.time_base)
            packet.dts = packet.pts
        if video_start_s is not None:
            video = output.add_stream(VIDEO_CODECS.get(container, "mpeg4"), rate=25, width=16, height=16)
            for index in range(25 * 12):
                picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                picture.pts = round(25 * video_start_s) + index
                picture.time_base = Fraction(1, 25)
                packets += video.encode(picture)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return file.getvalue()


def find_tone_edges_s(data):
    waveform = decode(data).channels[0]
    step = SAMPLE_RATE // 100
    is_loud = np.abs(waveform[: len(waveform) // step * step]).reshape(-1, step).max(axis=1) > 0.1
    return list(np.flatnonzero(np.diff(np.r_[False, is_loud, False])) / 100)


@pytest.mark.parametrize("container", CODECS)
@pytest.mark.parametrize("delay_s", [0.5, 9])
def test_decode_places_late_audio_at_its_time_in_video(container, delay_s):
    data = mux_tone(container, lambda _: delay_s, video_start_s=0)
    assert find_tone_edges_s(data) == pytest.approx([delay_s, delay_s + 2], abs=0.05)


@pytest.mark.parametrize("container", CODECS)
def test_decode_fills_gap_between_packets(container):
    data = mux_tone(container, lambda time_s: 3 * (time_s >= 1))
    assert find_tone_edges_s(data) == pytest.approx([0, 1, 4, 5], abs=0.11)


@pytest.mark.parametrize("container", ["matroska", "mpegts"])
def test_decode_counts_time_from_earliest_stream(container):
    data = mux_tone(container, lambda _: 500, video_start_s=499)
    assert find_tone_edges_s(data) == pytest.approx([1, 3], abs=0.05)


@pytest.mark.parametrize(
    "get_shift_s", [lambda _: 0.04, lambda time_s: time_s / 50, lambda time_s: 7200 * (time_s >= 1)]
)
def test_decode_ignores_jitter_and_timestamp_discontinuity(get_shift_s):
    expected = decode(mux_tone("matroska", lambda _: 0)).channels
    assert np.array_equal(decode(mux_tone("matroska", get_shift_s, video_start_s=0)).channels, expected)


def test_decode_fills_gap_after_timestamps_restart():
    data = mux_tone("mpegts", lambda _: 0) + mux_tone("mpegts", lambda time_s: 3 * (time_s >= 1))
    assert find_tone_edges_s(data)[-3:] == pytest.approx([3, 6, 7], abs=0.11)


def test_decode_counts_gaps_towards_duration_limit():
    data = mux_tone("matroska", lambda time_s: 600 * (time_s >= 1))
    with pytest.raises(PastLimitError, match="1 minutes"):
        decode(data, limits=DecodeLimits(max_bytes=2**20, max_duration_s=60))


@pytest.mark.parametrize(("gap_s", "expected_edges_s"), [(0, [0, 4]), (2, [0, 3, 5, 6])])
def test_decode_adds_no_gap_after_first_page_of_vorbis_excerpt(gap_s, expected_edges_s):
    file = io.BytesIO()
    with av.open(file, "w", format="ogg") as output:
        stream = output.add_stream("vorbis", rate=RATE, layout="stereo", options={"strict": "experimental"})
        samples = np.repeat(make_tone(220, 4), 3)
        frame = av.AudioFrame.from_ndarray(np.stack([samples, samples]), format="fltp", layout="stereo")
        frame.sample_rate = RATE
        frame.pts = 0
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            packet.pts += RATE * (600 + gap_s * (packet.pts >= 3 * RATE))
            packet.dts = packet.pts
            output.mux(packet)
    assert find_tone_edges_s(file.getvalue()) == pytest.approx(expected_edges_s, abs=0.11)
