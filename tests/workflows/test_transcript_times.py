"""The tiny Whisper model on recorded speech and music, with fake encoders."""

import re
from pathlib import Path

import numpy as np
import pytest

import ser
from harness.voices import make_silence
from ser.audio.decode import SAMPLE_RATE, decode
from ser.errors import NoSpeechError

# "Please enter your password followed by the pound key."
PROMPT_PATH = Path("/usr/share/asterisk/sounds/en_US_f_Allison/agent-pass.wav")
MUSIC_PATH = Path("/usr/share/asterisk/moh/macroform-cold_day.wav")


@pytest.mark.slow
def test_a_repeated_prompt_is_transcribed_once_for_each_time_at_its_time():
    prompt = np.concatenate([decode(PROMPT_PATH).channels[0], make_silence(0.5)])
    prompt_s = len(prompt) / SAMPLE_RATE
    music = decode(MUSIC_PATH).channels[0][20 * SAMPLE_RATE : 26 * SAMPLE_RATE]
    waveform = np.concatenate([music, np.tile(prompt, 8)])
    [voice] = ser.analyze(waveform, rate=SAMPLE_RATE, speakers=1, transcribe=True)
    assert voice.language == "en"
    assert [len(re.findall("password", segment.text)) for segment in voice.transcript] == [1] * 8
    expected_starts_s = [6 + index * prompt_s for index in range(8)]
    assert [segment.start_s for segment in voice.transcript] == pytest.approx(expected_starts_s, abs=0.3)
    with pytest.raises(NoSpeechError):
        ser.analyze(music, rate=SAMPLE_RATE, transcribe=True)
