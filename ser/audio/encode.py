"""Encodes waveforms as audio files."""

import io
from collections.abc import Iterable

import av
import numpy as np
import soundfile

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.speech_windows import SpeechWindow

_MAX_WAV_DURATION_S = 120


def _compute_peak_divisor(waveform: Waveform) -> float:
    """Return the divisor that prevents clipping, which is 1 for a waveform within full scale."""
    return max(1.0, float(waveform.max(initial=0)), -float(waveform.min(initial=0)))


def to_wav(waveform: Waveform, *, rate: int = SAMPLE_RATE) -> bytes:
    """Encode `waveform`, shape (n,) or (channel_count, n), as 16-bit PCM WAV. It is scaled only if it would clip."""
    file = io.BytesIO()
    soundfile.write(
        file, np.transpose(waveform / _compute_peak_divisor(waveform)), rate, format="WAV", subtype="PCM_16"
    )
    return file.getvalue()


def compress_audio(waveform: Waveform, *, codec: str, container: str, bit_rate: int, **options: str) -> bytes:
    """Encode a mono `waveform` with a lossy codec. `codec` and `container` are FFmpeg's names."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.options = {**options}
        peak = _compute_peak_divisor(waveform)
        for start in range(0, len(waveform), 60 * SAMPLE_RATE):
            block = waveform[None, start : start + 60 * SAMPLE_RATE] / peak
            frame = av.AudioFrame.from_ndarray(
                np.ascontiguousarray(block, np.float32), format="flt", layout="mono"
            )
            frame.sample_rate = SAMPLE_RATE
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


def mix_channels(voices: Iterable[SpeechWindow]) -> Waveform:
    """Return the sum of the channels that `voices` are on, which is what a player plays of their recording."""
    first, *others = {voice.channel: voice.waveform for voice in voices}.values()
    return sum(others, first)


def to_playable(waveform: Waveform) -> tuple[bytes, str]:
    """Return a file that every browser plays, and its media type: WAV, or MP3 for a long `waveform`."""
    if len(waveform) > _MAX_WAV_DURATION_S * SAMPLE_RATE:
        mp3 = compress_audio(
            waveform, codec="libmp3lame", container="mp3", bit_rate=32_000, compression_level="9"
        )
        return mp3, "audio/mpeg"
    return to_wav(waveform), "audio/wav"
