import base64
import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

import ser
from harness.voices import load_example_waveform, make_harmonic_tone, make_silence
from pages.components.analysis import static_charts


def test_pitch_line_is_at_the_tone_and_has_a_gap_in_silence():
    tone = make_harmonic_tone(150)
    html = static_charts.render_audio_chart(np.concatenate([tone, make_silence(1), tone]), 10)
    svg = base64.b64decode(re.findall(r'svg\+xml;base64,([^"]+)', html)[-1]).decode()
    x_values, y_values = np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", svg), float).T
    assert '<span style="bottom: 100.0%">200</span>' in html
    assert np.median(y_values) == pytest.approx(1 - 150 / 200, abs=0.01)
    assert not ((x_values > 0.37) & (x_values < 0.63)).any()
    assert '<span style="left: 33.33%">11</span>' in html


def test_audio_chart_of_silence_has_no_nan():
    html = static_charts.render_audio_chart(make_silence(0.5), 0)
    images = [base64.b64decode(data) for data in re.findall(r'svg\+xml;base64,([^"]+)', html)]
    assert len(images) == 2
    assert not any(b"nan" in image for image in images)


def test_probabilities_escape_a_custom_emotion():
    [voice] = ser.analyze(load_example_waveform(), rate=16_000)
    html = static_charts.render_probabilities(replace(voice.emotion, probabilities={"<b>calm": 1.0}))
    assert "&lt;b&gt;calm" in html
    assert "100%" in html


def test_tooltip_values_follow_the_tone_and_the_silence():
    tone = make_harmonic_tone(150)
    html = static_charts.render_audio_chart(np.concatenate([tone, make_silence(1), tone]), 0)
    waveform, spectrogram, pitch = (
        json.loads(unescape(text)) for text in re.findall(r'data-values="([^"]+)', html)
    )
    assert waveform["peaks"][50] == pytest.approx(np.abs(tone).max(), abs=0.01)
    assert pitch["pitchesHz"][50] == pytest.approx(150, abs=2)
    assert waveform["peaks"][150] == pitch["pitchesHz"][150] == 0
    # The tooltip finds a pixel's level by its colour's sum.
    assert len(set(spectrogram["colourSums"])) == len(spectrogram["colourSums"])
