"""The audio that a report embeds."""

import base64
import re

import numpy as np
import pytest

from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import compress_audio, to_wav


def test_report_plays_the_louder_of_two_channels_with_one_signal(earmark, tmp_path):
    waveform = load_example_waveform()[: 2 * SAMPLE_RATE]
    (tmp_path / "call.wav").write_bytes(to_wav(np.stack([waveform / 10, waveform])))
    earmark("analyze", tmp_path / "call.wav", "--report", tmp_path)
    [encoded] = re.findall(r"data:audio/wav;base64,([\w+/=]+)", (tmp_path / "call.wav.html").read_text())
    assert decode(base64.b64decode(encoded)).channels[0].std() == pytest.approx(waveform.std(), rel=0.05)


def test_compress_audio_takes_the_half_precision_of_a_long_recording():
    waveform = load_example_waveform()[:SAMPLE_RATE]
    data = compress_audio(waveform.astype(np.float16), codec="libmp3lame", container="mp3", bit_rate=32_000)
    assert decode(data).channels[0].std() == pytest.approx(waveform.std(), rel=0.2)
