"""Round trips through the codecs of telephones, calling apps, recorders and voice mail."""

import io
import subprocess

import av
import numpy as np
import soxr

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav

# The FFmpeg codec name, a container format, sample rates in Hz and bit rates in kbit/s.
Codec = tuple[str, str, tuple[int, ...], tuple[float, ...]]
OTHER_CODECS: tuple[Codec, ...] = (
    ("g722", "wav", (16_000,), (64,)),
    ("g723_1", "g723_1", (8_000,), (6.3,)),
    ("g726", "wav", (8_000,), (16, 24, 32)),
    ("adpcm_ima_wav", "wav", (8_000, 16_000), (32,)),
    ("libmp3lame", "mp3", (8_000, 16_000, 22_050), (8, 16, 24)),
    ("aac", "adts", (8_000, 16_000, 22_050), (10, 14, 20)),
    ("wmav2", "asf", (16_000, 22_050), (24, 32)),
    ("nellymoser", "flv", (8_000, 16_000), (16,)),
    ("real_144", "rm", (8_000,), (8,)),
    ("sbc", "sbc", (16_000,), (32, 64)),
)


def _normalize_to_half_scale(waveform: Waveform) -> Waveform:
    return np.asarray(0.5 * waveform / max(np.abs(waveform).max(), 1e-9), np.float32)


def apply_libav_codec(
    waveform: Waveform, codec: str, container: str, sample_rate: int, kbps: float, **options: str
) -> Waveform:
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, sample_rate, options, layout="mono", bit_rate=int(1000 * kbps))
        assert isinstance(stream, av.AudioStream)
        resampled = soxr.resample(_normalize_to_half_scale(waveform), SAMPLE_RATE, sample_rate)
        frame = av.AudioFrame.from_ndarray(resampled[None], format="flt", layout="mono")
        frame.sample_rate = sample_rate
        output.mux(stream.encode(frame) + stream.encode(None))
    with av.open(
        io.BytesIO(file.getvalue()), "r", format="aac" if container == "adts" else container
    ) as encoded:
        resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        frames = [
            resampled_frame
            for frame in encoded.decode(audio=0)
            for resampled_frame in resampler.resample(frame)
        ]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.float32)


def _run_pipe(command: list[str], data: bytes) -> bytes:
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def apply_sox_codec(waveform: Waveform, file_type: str, *options: str) -> Waveform:
    """Encode and decode `waveform` at 8 kHz as `file_type`, one of SoX's telephony file types."""
    encode_command = ["sox", "-R", "-t", "wav", "-", "-r", "8000", *options, "-t", file_type, "-"]
    encoded = _run_pipe(encode_command, to_wav(_normalize_to_half_scale(waveform)))
    wav = _run_pipe(
        ["sox", "-R", "-t", file_type, "-", "-e", "signed", "-b", "16", "-t", "wav", "-"], encoded
    )
    return decode(wav).channels[0]


def apply_speex_codec(waveform: Waveform, sample_rate: int, quality: int) -> Waveform:
    command = f"ffmpeg -i - -ar {sample_rate} -c:a libspeex -cbr_quality {quality} -f ogg -"
    return decode(_run_pipe(command.split(), to_wav(_normalize_to_half_scale(waveform)))).channels[0]
