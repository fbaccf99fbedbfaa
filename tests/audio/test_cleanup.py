import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.voices import load_example_waveform, make_harmonic_tone, make_noise, make_silence, make_tone
from ser.audio.cleanup import DENOISERS, denoise, normalise, remove_silence
from ser.audio.decode import SAMPLE_RATE
from ser.audio.effect_chain import EffectChain
from ser.features.tracks import Tracks


@pytest.mark.parametrize("method", DENOISERS)
def test_denoise_reduces_error_against_clean_signal(method):
    clean = np.concatenate([make_silence(1), make_tone(300)])
    noisy = clean + make_noise(2) / 2
    assert (denoise(noisy, method) - clean).std() < 0.5 * (noisy - clean).std()


@given(st.integers(1, 3000), st.sampled_from(DENOISERS), st.sampled_from([0, 1]))
def test_denoise_preserves_length_and_stays_finite(length, method, level):
    cleaned = denoise(level * make_noise(1)[:length], method)
    assert len(cleaned) == length
    assert np.isfinite(cleaned).all()


def test_normalise_sets_level_and_removes_offset():
    assert normalise(make_tone(200) / 50 + 0.2, rms=0.1) == pytest.approx(
        make_tone(200) * np.sqrt(2) / 3, abs=1e-4
    )
    assert not normalise(make_silence(1)).any()


def test_remove_silence_keeps_only_speech():
    padded = np.concatenate([make_silence(2), load_example_waveform(), make_silence(2)])
    assert len(remove_silence(padded)) == pytest.approx(len(load_example_waveform()), rel=0.15)
    assert len(remove_silence(make_silence(1))) == SAMPLE_RATE


def test_effect_chain_changes_pitch_and_tempo_independently():
    changed = EffectChain(semitones=12, tempo=2).apply(make_harmonic_tone(100))
    assert len(changed) == SAMPLE_RATE // 2
    assert np.nanmedian(Tracks(changed)["f0_hz"]) == pytest.approx(200, rel=0.01)


def test_replay_effect_attenuates_bass_and_adds_reverberation():
    waveform = np.concatenate([make_tone(100, 0.5) + make_tone(1500, 0.5), make_silence(0.5)])
    replayed = EffectChain(replay=True).apply(waveform)
    spectrum = np.abs(np.fft.rfft(replayed))
    assert spectrum[100] < spectrum[1500] / 10
    assert replayed[8200:9000].std() > replayed.std() / 20
