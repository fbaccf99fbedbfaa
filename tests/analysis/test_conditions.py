"""Recording conditions from calls and audio editors, and sounds that are not speech."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ser
from harness.voices import load_example_waveform, render_test_report
from ser import examples
from ser.analysis import to_dict, to_row
from ser.audio import effects
from ser.audio.channels import find_voices
from ser.audio.cleanup import denoise
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.encode import to_wav
from ser.errors import NoSpeechError

HOLD_MUSIC = Path("/usr/share/asterisk/moh")


def add_white_noise(waveform, snr_db=8):
    noise = np.random.default_rng(0).standard_normal(len(waveform), np.float32)
    return effects.add_noise(waveform, noise, snr_db=snr_db)


def add_chords(waveform):
    times = np.arange(len(waveform)) / SAMPLE_RATE
    roots = 220 * 2 ** (np.array([0, 5, 7, 3])[(2 * times).astype(int) % 4] / 12)
    notes = sum(np.sin(2 * np.pi * roots * ratio * times) / ratio for ratio in (1, 1.26, 1.5, 2, 3, 4))
    return effects.add_noise(waveform, notes * np.exp(-3 * (times % 0.5)), snr_db=10)


AUGMENTATIONS = {
    "telephone band": effects.simulate_phone_line,
    "codec damage": partial(effects.apply_codec, codec="opus", bit_rate=7000),
    "noise suppression": lambda waveform: denoise(add_white_noise(waveform, 15), "wiener", floor_db=-35),
    "clipping": lambda waveform: (12 * waveform / np.abs(waveform).max()).clip(-1, 1),
    "music": add_chords,
    "noise": add_white_noise,
}


def analyze(waveform):
    [analysis] = ser.analyze(to_wav(0.9 * waveform / np.abs(waveform).max()))
    return analysis


@pytest.mark.parametrize("condition", AUGMENTATIONS)
@pytest.mark.slow
def test_condition_is_reported_and_causes_no_false_positive_or_false_negative(condition):
    natural, synthetic = (
        analyze(AUGMENTATIONS[condition](load_example_waveform(name)))
        for name in (examples.NATURAL, examples.SYNTHETIC)
    )
    assert condition in natural.conditions
    assert condition not in analyze(load_example_waveform()).conditions
    assert natural.spoof.verdict in ("natural", "unsure")
    assert natural.disguise.verdict != "shifted"
    assert synthetic.spoof.verdict != "natural"


def test_conditions_appear_in_the_json_the_row_and_the_report():
    analysis = analyze(effects.simulate_phone_line(load_example_waveform()[: 2 * SAMPLE_RATE]))
    assert {"telephone band", "little speech"} <= set(to_dict(analysis)["conditions"])
    assert to_row(analysis)["conditions"].startswith("telephone band; ")
    assert "under two seconds of speech" in render_test_report(
        effects.simulate_phone_line(load_example_waveform()[: 2 * SAMPLE_RATE])
    )


@pytest.fixture(scope="module")
def speech_like_music():
    """The 30 s chunks of hold music in which the voice-activity detector finds a second of speech."""
    if not HOLD_MUSIC.is_dir():
        pytest.skip("asterisk-moh-opsound-wav is not installed")
    chunks = []
    for path in sorted(HOLD_MUSIC.glob("*.wav")):
        waveform = decode(path).channels[0]
        for chunk in np.split(waveform, range(30 * SAMPLE_RATE, len(waveform), 30 * SAMPLE_RATE)):
            try:
                [voice] = find_voices(Recording("music", (chunk,)))
            except NoSpeechError:
                continue
            if max(window.speech_s for window in voice.split_into_windows()) >= 1:
                chunks.append(chunk)
    assert chunks
    return chunks


@pytest.mark.slow
def test_analyze_rejects_hold_music(speech_like_music):
    for chunk in speech_like_music:
        with pytest.raises(NoSpeechError, match="no speech"):
            analyze(chunk)


@pytest.mark.slow
def test_analyze_excludes_hold_music_within_a_call(speech_like_music):
    speech = effects.simulate_phone_line(load_example_waveform(examples.LONG))
    speech_only = analyze(speech)
    with_music = analyze(
        np.concatenate([speech, np.zeros(3 * SAMPLE_RATE, np.float32), *speech_like_music[:4]])
    )
    assert "other sounds" in with_music.conditions
    assert with_music.speech_s == pytest.approx(speech_only.speech_s, abs=0.5)
    assert with_music.timeline[-1].end_s < len(speech) / SAMPLE_RATE + 0.5
