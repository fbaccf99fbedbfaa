import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.voices import make_harmonic_tone, make_noise, make_silence, make_tone
from ser.audio.decode import SAMPLE_RATE
from ser.features import cepstra, teager
from ser.features.pitch import track_pitch
from ser.features.prosody import (
    compute_amplitude_statistics,
    compute_long_term_spectrum,
    compute_prosody_features,
)


@given(st.floats(60, 750))
def test_track_pitch_recovers_known_f0(f0_hz):
    assert track_pitch(make_harmonic_tone(f0_hz, 0.3)).f0_hz[5:-5] == pytest.approx(f0_hz, rel=0.01)


def test_track_pitch_marks_noise_and_silence_unvoiced():
    assert np.isnan(track_pitch(np.concatenate([make_noise(1), make_silence(1)])).f0_hz).all()


def test_prosody_features_give_pitch_in_octaves_above_100_hz():
    assert compute_prosody_features(make_harmonic_tone(200))[2] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("hz", [200, 1000, 3000])
def test_teager_energy_of_tone_matches_closed_form(hz):
    assert teager.compute_teager_energy(make_tone(hz)) == pytest.approx(
        (0.3 * np.sin(2 * np.pi * hz / SAMPLE_RATE)) ** 2, rel=0.01
    )


def test_teager_profile_peaks_once_per_period():
    profile = teager.compute_teager_profile(make_harmonic_tone(100))
    assert (np.diff((profile > 0.5).astype(int)) > 0).sum() == pytest.approx(5, abs=1)


def test_mel_spectrogram_peaks_in_band_of_tone():
    band = cepstra.compute_mel_spectrogram(make_tone(2000)).mean(axis=0).argmax()
    assert cepstra.compute_mel_centres_hz(64)[band] == pytest.approx(2000, rel=0.04)


@pytest.mark.parametrize(
    ("feature", "width"),
    [(teager.compute_tecc, 120), (cepstra.compute_lfcc, 120), (cepstra.compute_mfcc, 60)],
)
def test_normalised_cepstra_are_level_invariant(feature, width):
    values = feature(10 * make_noise(1))
    assert values.shape[1] == width
    assert values == pytest.approx(feature(40 * make_noise(1)), abs=0.02)


@pytest.mark.parametrize(
    "waveform", [make_silence(0.5), make_tone(440, 0.5), np.concatenate([make_silence(1), make_noise(0.1)])]
)
def test_features_of_degenerate_signals_are_finite(waveform):
    for values in (
        compute_amplitude_statistics(waveform),
        compute_prosody_features(waveform),
        compute_long_term_spectrum(waveform),
    ):
        assert np.isfinite(values).all()
