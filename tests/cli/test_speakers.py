"""The `earmark speakers` commands, and the Python functions behind them."""

import json
from dataclasses import asdict

import pytest

import ser
from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav


@pytest.fixture
def clip(tmp_path):
    path = tmp_path / "clips" / "ann.wav"
    path.parent.mkdir()
    path.write_bytes(to_wav(load_example_waveform()[: 2 * SAMPLE_RATE]))
    return path


def test_speakers_are_enrolled_identified_listed_and_removed(earmark, clip):
    name = "Zoë O'Neil; --"
    assert earmark("speakers", "enroll", f" {name} ", clip.parent).returncode == 0
    assert (
        ser.enroll_speaker(name, load_example_waveform()[: 2 * SAMPLE_RATE], rate=SAMPLE_RATE).clip_count == 2
    )
    [speaker] = ser.list_speakers()
    assert json.loads(earmark("speakers", "list", "--format", "json").stdout) == asdict(speaker)
    assert name in earmark("speakers", "list").stdout
    result = json.loads(earmark("speakers", "identify", clip, "--format", "json").stdout)
    assert result["verdict"] == "match"
    assert result["name"] == name
    assert earmark("speakers", "identify", clip).stdout.startswith(f"match: {name}\n")
    assert earmark("speakers", "remove", name).returncode == 0
    assert ser.list_speakers() == []


def test_enroll_stores_nothing_if_one_file_fails(earmark, clip):
    result = earmark("speakers", "enroll", "Ann", clip, clip.with_name("missing.wav"))
    assert result.returncode == 1
    assert "missing.wav cannot be opened" in result.stderr
    assert ser.list_speakers() == []


@pytest.mark.parametrize("name", [" ", "a" * 101, "a\x1b[2J", "a\udcff"], ids=ascii)
def test_enroll_speaker_rejects_an_invalid_name(name, clip):
    with pytest.raises(ser.EarmarkError, match="name"):
        ser.enroll_speaker(name, clip)


def test_commands_without_enrolments_explain_and_create_no_store(earmark, clip, home):
    assert "Nobody is enrolled" in earmark("speakers", "list").stdout
    for arguments in (("identify", clip), ("remove", "Ann")):
        result = earmark("speakers", *arguments)
        assert result.returncode == 1
        assert "Nobody is enrolled" in result.stderr
    assert not home.exists()
