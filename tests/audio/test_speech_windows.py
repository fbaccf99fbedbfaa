from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.voices import load_example_waveform, make_noise, make_silence, make_stereo_call, make_tone
from ser import examples
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.audio.shift import shift_pitch
from ser.audio.spans import Span
from ser.audio.speech_windows import MAX_PAUSE_S, MAX_UNSPLIT_SPEECH_S, SpeechWindow
from ser.errors import NoSpeechError


def find_channel_voices(*channels):
    return find_voices(Recording("clip", channels))


RECORDING_SETUPS = {
    "very quiet": lambda waveform: [waveform / 2000],
    "offset": lambda waveform: [waveform + 0.4],
    "quiet with an offset": lambda waveform: [waveform / 100 + 0.4],
    "silence around": lambda waveform: [np.concatenate([make_silence(20), waveform, make_silence(20)])],
    "stereo": lambda waveform: [waveform, waveform / 2],
    "opposite phase": lambda waveform: [waveform, -waveform],
    "spaced microphones": lambda waveform: [waveform, np.roll(waveform, 80)],
    "right only": lambda waveform: [0 * waveform, waveform],
    "hiss on the left": lambda waveform: [make_noise(9)[: len(waveform)], waveform],
    "very high": lambda waveform: [shift_pitch(waveform, 11)],
}


@pytest.mark.parametrize("setup", RECORDING_SETUPS)
def test_find_voices_returns_one_voice_for_any_recording_setup(setup):
    [voice] = find_channel_voices(*RECORDING_SETUPS[setup](load_example_waveform()))
    assert voice.speech_s == pytest.approx(find_channel_voices(load_example_waveform())[0].speech_s, abs=0.3)
    assert voice.extract_speech().std() == pytest.approx(0.05, rel=0.01)


def test_find_voices_detects_a_scream():
    """Silero detects no speech at this pitch, unless the audio is slowed down."""
    waveform = load_example_waveform(examples.ANGRY)
    [voice] = find_channel_voices(shift_pitch(waveform, 14))
    assert voice.speech_s == pytest.approx(find_channel_voices(waveform)[0].speech_s, abs=0.4)


@pytest.mark.parametrize("crosstalk", [0, 0.05, 0.25])
@pytest.mark.parametrize("gain", [0.1, 1, 10])
def test_find_voices_assigns_bleed_to_source_channel(crosstalk, gain):
    left, right = make_stereo_call() * np.float32([[1], [gain]])
    first, second = find_channel_voices(
        left + crosstalk * np.roll(right, 60), right + crosstalk * np.roll(left, 60)
    )
    assert first.channel == 0
    assert second.channel == 1
    assert first.end_s < len(load_example_waveform()) / SAMPLE_RATE + 0.4 < second.start_s + 0.8


@pytest.mark.parametrize("delay_s", [0.12, 0.3, 0.6])
@pytest.mark.parametrize("gain", [0.1, 0.5])
def test_find_voices_ignores_a_delayed_echo_of_the_other_channel(delay_s, gain):
    left, right = make_stereo_call()
    first, second = find_channel_voices(left, right + gain * np.roll(left, int(delay_s * SAMPLE_RATE)))
    assert first.speech_s == pytest.approx(find_channel_voices(left)[0].speech_s, abs=0.1)
    assert second.start_s > first.end_s - 0.3


@pytest.mark.parametrize("waveform", [make_silence(3), make_tone(350, 3) + make_tone(440, 3), make_noise(3)])
def test_find_voices_rejects_audio_without_speech(waveform):
    with pytest.raises(NoSpeechError, match="no speech"):
        find_channel_voices(waveform)


@pytest.mark.parametrize("sample_count", [1, 600, 3000])
def test_find_voices_rejects_too_little_speech(sample_count):
    with pytest.raises(NoSpeechError, match="too little speech"):
        find_channel_voices(load_example_waveform()[SAMPLE_RATE : SAMPLE_RATE + sample_count])


@given(
    st.lists(
        st.tuples(st.integers(1, 9 * SAMPLE_RATE), st.integers(SAMPLE_RATE // 3, 40 * SAMPLE_RATE)),
        min_size=1,
        max_size=12,
    )
)
def test_windows_cover_speech_once_in_order_and_fit_encoder(gap_and_speech_lengths):
    edges = np.cumsum(gap_and_speech_lengths).reshape(-1, 2) / SAMPLE_RATE
    voice = SpeechWindow(
        0,
        np.resize(make_noise(1), int(edges.max() * SAMPLE_RATE)),
        tuple(Span(*pair) for pair in edges.tolist()),
    )
    windows = voice.split_into_windows()
    assert sum(window.speech_s for window in windows) == pytest.approx(voice.speech_s)
    assert all(earlier.end_s <= later.start_s for earlier, later in pairwise(windows))
    assert all(0.3 <= window.speech_s <= MAX_UNSPLIT_SPEECH_S + 1 for window in windows)
    assert all(
        later.start_s - earlier.end_s <= MAX_PAUSE_S
        for window in windows
        for earlier, later in pairwise(window.spans)
    )
    cut_s = voice.speech_s / 3
    parts = voice.slice_speech(0, cut_s), voice.slice_speech(cut_s, voice.speech_s)
    assert [part.speech_s for part in parts] == pytest.approx([cut_s, 2 * cut_s], abs=1e-3)


def test_find_voices_keeps_overlapping_speech_on_both_channels():
    left = load_example_waveform()
    right = np.resize(load_example_waveform(examples.SYNTHETIC), len(left))
    stereo = np.concatenate([make_stereo_call(), [left, right]], axis=1)
    assert all(voice.end_s > stereo.shape[1] / SAMPLE_RATE - 1 for voice in find_channel_voices(*stereo))
