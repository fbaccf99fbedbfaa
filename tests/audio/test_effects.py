import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.voices import make_harmonic_tone, make_noise, make_tone
from ser.audio import effects
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_playable, to_wav
from ser.audio.shift import shift_pitch, time_stretch
from ser.features.pitch import track_pitch


def measure_level_db(waveform, hz):
    return 20 * np.log10(np.abs(np.fft.rfft(waveform))[round(hz * len(waveform) / SAMPLE_RATE)] + 1e-9)


@given(st.integers(-11, 11), st.integers(120, 300))
def test_shift_pitch_changes_pitch_and_preserves_length_and_level(semitones, f0_hz):
    original = make_harmonic_tone(f0_hz, 0.5)
    shifted = shift_pitch(original, semitones)
    assert len(shifted) == len(original)
    assert np.nanmedian(track_pitch(shifted).f0_hz) == pytest.approx(f0_hz * 2 ** (semitones / 12), rel=0.01)
    assert shifted.std() == pytest.approx(original.std(), rel=0.1)


@pytest.mark.parametrize("length", [SAMPLE_RATE // 2, 2 * SAMPLE_RATE])
def test_time_stretch_preserves_pitch(length):
    stretched = time_stretch(make_harmonic_tone(150), length)
    assert len(stretched) == length
    assert np.nanmedian(track_pitch(stretched).f0_hz) == pytest.approx(150, rel=0.01)


def test_phone_line_passes_only_telephone_band():
    filtered = effects.simulate_phone_line(make_tone(100) + make_tone(1000) + make_tone(6000))
    assert (
        measure_level_db(filtered, 1000)
        - max(measure_level_db(filtered, 100), measure_level_db(filtered, 6000))
        > 30
    )


def test_add_noise_achieves_requested_snr():
    clean = make_tone(300)
    added = effects.add_noise(clean, make_noise(0.3), snr_db=15) - clean
    assert 20 * np.log10(clean.std() / added.std()) == pytest.approx(15, abs=0.01)


def test_impulse_response_adds_echo_without_delay():
    impulse = np.eye(1, 1000, 100, np.float32)[0]
    response = np.zeros(300, np.float32)
    response[[50, 250]] = 1, 0.5
    assert effects.apply_impulse_responses(impulse, response)[[100, 300]] == pytest.approx([1, 0.5], abs=1e-5)


@pytest.mark.parametrize("codec", effects.CODECS)
def test_codec_preserves_tone_level(codec):
    decoded = effects.apply_codec(make_tone(500), codec, bit_rate=32_000)
    assert measure_level_db(decoded, 500) == pytest.approx(measure_level_db(make_tone(500), 500), abs=3)


def test_playback_encoding_preserves_quiet_level_and_never_clips():
    assert decode(to_wav(make_tone(300) / 10)).channels[0].max() == pytest.approx(0.03, rel=0.01)
    assert decode(to_wav(make_tone(300) * 10)).channels[0].std() == pytest.approx(0.5**0.5, rel=0.01)
    data, media_type = to_playable(make_tone(300, 130))
    assert media_type == "audio/mpeg"
    assert decode(data).duration_s == pytest.approx(130, abs=0.1)
