import io

import numpy as np
import pandas as pd
import pytest

from harness.voices import load_example_waveform, make_harmonic_tone, make_noise, make_stereo_call
from ser.audio.encode import to_wav
from ser.features.sets import SETS


def parse_csv_output(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_features_prints_one_row_per_voice_and_continues_after_invalid_file(earmark, tmp_path, monkeypatch):
    waveforms = {
        '=a,"nan" %s': make_harmonic_tone(150),
        "b": make_noise(1),
        "call": make_stereo_call(),
        "stereo": np.stack([load_example_waveform()] * 2),
    }
    for name, waveform in waveforms.items():
        (tmp_path / f"{name}.wav").write_bytes(to_wav(waveform))
    (tmp_path / "bad.wav").write_text("no sound")
    monkeypatch.chdir(tmp_path)
    result = earmark("features", ".")
    rows = parse_csv_output(result)
    assert result.returncode == 1
    assert "bad.wav" in result.stderr
    assert list(rows) == ["file", "channel", "set", *SETS["compact"].columns]
    assert rows.file.tolist() == ['\'=a,"nan" %s.wav', "b.wav", "call.wav", "call.wav", "stereo.wav"]
    assert rows.channel.tolist() == [0, 0, 0, 1, 0]
    assert set(rows.set) == {"compact/2"}
    assert rows.f0_hz_mean[:2].tolist() == pytest.approx([150, np.nan], abs=0.5, nan_ok=True)


def test_features_tracks_need_no_encoder(earmark, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_ENCODER", str(tmp_path / "none"))
    (tmp_path / "a.wav").write_bytes(to_wav(make_harmonic_tone(200)))
    rows = parse_csv_output(earmark("features", str(tmp_path / "a.wav"), "--set", "prosody", "--tracks"))
    assert rows.time_s.tolist() == pytest.approx(np.arange(100) / 100)
    assert rows.f0_hz.median() == pytest.approx(200, abs=0.5)


def test_features_help_lists_every_set(earmark):
    assert set(SETS) <= set(earmark("features", "--help").stdout.replace(",", " ").replace(".", " ").split())
