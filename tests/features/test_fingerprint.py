from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.voices import load_example_waveform, make_harmonic_tone, make_noise, make_silence
from ser import examples
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.effects import add_noise, apply_codec, simulate_phone_line
from ser.features.fingerprint import compute_fingerprint, pack_detail, unpack_detail
from ser.features.fingerprint_search import MemoryIndex, iter_audio_matches

TITLES = [examples.NATURAL, examples.LONG, examples.SYNTHETIC]


@cache
def build_example_index():
    return MemoryIndex([compute_fingerprint([load_example_waveform(title)]) for title in TITLES])


def find_matches(channels, index=None):
    return list(iter_audio_matches(compute_fingerprint(channels), index or build_example_index()))


@settings(max_examples=15)
@given(start=st.integers(0, 8 * SAMPLE_RATE), seconds=st.integers(3, 5), gain=st.floats(1e-4, 1e3))
def test_iter_audio_matches_locates_any_cut_at_any_level(start, seconds, gain):
    excerpt = load_example_waveform(examples.LONG)[start : start + seconds * SAMPLE_RATE]
    [match] = find_matches([gain * excerpt])
    assert match.reference_id == 1
    assert match.reference_span.start_s == pytest.approx(start / SAMPLE_RATE, abs=0.05)


@pytest.mark.parametrize(
    "degrade",
    [
        simulate_phone_line,
        lambda waveform: apply_codec(waveform, "opus", bit_rate=8000),
        lambda waveform: add_noise(waveform, make_noise(3), snr_db=5),
    ],
    ids=["phone line", "opus", "noise"],
)
def test_iter_audio_matches_survives_degradation(degrade):
    excerpt = load_example_waveform(examples.LONG)[2 * SAMPLE_RATE : 5 * SAMPLE_RATE]
    assert [match.reference_id for match in find_matches([degrade(excerpt)])] == [1]


def test_iter_audio_matches_finds_a_reference_inside_a_long_query():
    waveform = np.concatenate([make_noise(40) / 10, load_example_waveform(), make_noise(10) / 10])
    [match] = find_matches([waveform, -waveform])
    assert match.reference_id == 0
    assert match.query_span.start_s == pytest.approx(40, abs=0.05)


def test_iter_audio_matches_rejects_another_take_by_the_same_voice(speak):
    index = MemoryIndex([compute_fingerprint(decode(speak(0)).channels)])
    assert find_matches(decode(speak(0)).channels, index)
    assert not find_matches(decode(speak(0, pitch=53, speed=155)).channels, index)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seconds", [0, 0.02, 0.5, 3])
def test_iter_audio_matches_ignores_silence(seconds):
    silence = make_silence(seconds)
    assert not find_matches([silence], MemoryIndex([compute_fingerprint([silence])]))
    assert not find_matches([silence], MemoryIndex([]))


def test_iter_audio_matches_ignores_a_steady_tone():
    tone = make_harmonic_tone(440, 4)
    assert not find_matches([tone], MemoryIndex([compute_fingerprint([tone])]))


def test_unpack_detail_reverses_pack_detail():
    detail = compute_fingerprint([load_example_waveform()]).reference_detail
    np.testing.assert_array_equal(unpack_detail(pack_detail(detail)), detail)
