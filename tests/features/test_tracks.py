"""Tracks recover the known parameters of synthetic signals."""

import librosa
import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from harness.voices import (
    load_example_waveform,
    make_harmonic_tone,
    make_noise,
    make_silence,
    make_tone,
    synthesize_vowel,
)
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.audio.effects import simulate_phone_line
from ser.errors import AudioError
from ser.features import cepstra, quality
from ser.features.linear_prediction import choose_formant_ceiling
from ser.features.pitch import PitchTrack, remove_pitch_outliers
from ser.features.resynthesis import synthesize_from_mfcc
from ser.features.tracks import TRACKS, Tracks


def compute_track_median(waveform, name):
    return np.nanmedian(Tracks(waveform)[name][10:-10], axis=0)


@pytest.mark.parametrize("f0_hz", [90, 130, 200])
@pytest.mark.parametrize("formants_hz", [(730, 1090, 2440), (400, 2290, 3010), (530, 1840, 2480)])
def test_tracks_recover_pitch_and_formants_of_vowel(f0_hz, formants_hz):
    waveform = synthesize_vowel(f0_hz, (*formants_hz, 3700, 4600))
    assert compute_track_median(waveform, "f0_hz") == pytest.approx(f0_hz, rel=0.005)
    assert compute_track_median(waveform, "formant_hz") == pytest.approx(formants_hz, rel=0.06)


@pytest.mark.parametrize("title", [examples.NATURAL, examples.HAPPY])
def test_upper_formants_are_unchanged_by_phone_line(title):
    waveforms = load_example_waveform(title), simulate_phone_line(load_example_waveform(title))
    assert list(map(choose_formant_ceiling, waveforms)) == [5500, 3400]
    wideband, narrowband = (
        np.nanmedian(Tracks(waveform, ceiling_hz=choose_formant_ceiling(waveform))["formant_hz"], 0)
        for waveform in waveforms
    )
    assert narrowband[1:] == pytest.approx(wideband[1:], rel=0.08)


F0_GRID_HZ = [90, 100, 112, 115, 124, 127, 130]


@pytest.mark.parametrize("f0_hz", F0_GRID_HZ)
@pytest.mark.parametrize("jitter", [0.002, 0.012])
def test_tracks_recover_known_jitter(f0_hz, jitter):
    tracks = Tracks(synthesize_vowel(f0_hz, jitter=jitter))
    assert np.nanmean(tracks["jitter_percent"]) == pytest.approx(100 * jitter, rel=0.1)


@pytest.mark.parametrize("f0_hz", [90, 100, 108])
def test_tracks_recover_high_jitter_below_twice_the_pitch_floor(f0_hz):
    """At a higher `f0_hz` the pitch tracker can choose half the pitch, which halves the jitter."""
    tracks = Tracks(synthesize_vowel(f0_hz, jitter=0.015))
    assert np.nanmean(tracks["jitter_percent"]) == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("f0_hz", [112, 115, 126, 130])
def test_compute_jitter_and_shimmer_recovers_high_jitter_given_the_true_pitch(f0_hz):
    waveform = synthesize_vowel(f0_hz, jitter=0.015)
    true_f0_hz = np.where(np.isnan(Tracks(waveform)["f0_hz"]), np.nan, f0_hz).astype(np.float32)
    jitter_percent, _ = quality.compute_jitter_and_shimmer(waveform, true_f0_hz)
    assert np.nanmean(jitter_percent) == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("f0_hz", F0_GRID_HZ)
@pytest.mark.parametrize("shimmer", [0.02, 0.12])
def test_tracks_recover_known_shimmer(f0_hz, shimmer):
    tracks = Tracks(synthesize_vowel(f0_hz, shimmer=shimmer))
    assert np.nanmean(tracks["shimmer_percent"]) == pytest.approx(100 * shimmer, rel=0.1)


def test_jitter_and_shimmer_are_near_zero_for_steady_voice():
    assert compute_track_median(synthesize_vowel(123), "jitter_percent") < 0.05
    assert compute_track_median(synthesize_vowel(123), "shimmer_percent") < 0.3


@pytest.mark.parametrize("snr_db", [5, 15, 25])
def test_hnr_equals_snr_of_added_noise(snr_db):
    waveform = synthesize_vowel(125)
    assert compute_track_median(
        waveform + 10 * make_noise(1) * waveform.std() * 10 ** (-snr_db / 20), "hnr_db"
    ) == pytest.approx(snr_db, abs=1.5)


def test_naq_increases_with_glottal_closing_time():
    def compute_median_naq(closing_fraction):
        phase = np.arange(SAMPLE_RATE) * 100 / SAMPLE_RATE % 1
        opening_flow = np.sin(np.pi * phase / 0.8) ** 2
        closing_flow = np.cos(np.pi / 2 * (phase - 0.4) / closing_fraction)
        flow = np.select([phase < 0.4, phase < 0.4 + closing_fraction], [opening_flow, closing_flow])
        waveform = signal.lfilter([1, -1], [1, -1.88, 0.95], flow).astype(np.float32)
        return np.median(quality.compute_naq(waveform, np.full(100, 100, np.float32)))

    # A quarter cosine that falls in the fraction c of a period has a quotient of 2c/π.
    assert [compute_median_naq(0.1), compute_median_naq(0.25)] == pytest.approx(
        [0.2 / np.pi, 0.5 / np.pi], abs=0.04
    )


def test_tracks_of_tone_match_closed_form():
    tracks = Tracks(make_tone(1000))
    assert tracks["intensity_db"][50] == pytest.approx(10 * np.log10(0.3**2 / 2), abs=0.05)
    assert tracks["zero_crossings_per_s"][50] == pytest.approx(2000, rel=0.04)
    assert tracks["centroid_hz"][50] == pytest.approx(1000, abs=2)
    assert tracks["rolloff_hz"][50] == pytest.approx(1000, abs=32)
    assert tracks["flux"][50] < 0.001
    assert tracks["teo_cb_auto_env"][50, 7] == pytest.approx(1, abs=0.01)


def test_flux_peaks_at_spectral_change():
    assert Tracks(np.concatenate([make_tone(300, 0.5), make_tone(3000, 0.5)]))["flux"][
        5:
    ].argmax() == pytest.approx(45, abs=1)


def test_teager_measures_distinguish_modulated_from_steady_voice():
    time_s = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    modulated = np.sin(2 * np.pi * 200 * time_s + 0.5 * np.sin(2 * np.pi * 40 * time_s)).astype(np.float32)
    assert compute_track_median(make_tone(200), "teo_fm_var_hz") < 0.5
    assert compute_track_median(modulated, "teo_fm_var_hz") == pytest.approx(20 / np.sqrt(2), rel=0.3)
    assert (
        compute_track_median(make_harmonic_tone(120), "teo_auto_env")
        > compute_track_median(make_harmonic_tone(120) + 2 * make_noise(1), "teo_auto_env")
    )[2:].all()


@pytest.mark.parametrize("name", ["mfcc", "lfcc", "cqcc", "gfcc", "lpcc", "plp", "tecc"])
def test_cepstra_depend_more_on_vowel_than_on_pitch(name):
    vowel_a, higher_vowel_a = (
        compute_track_median(synthesize_vowel(f0_hz), name)[1:] for f0_hz in (110, 125)
    )
    vowel_i = compute_track_median(synthesize_vowel(110, (300, 2300, 3000, 3700, 4600)), name)[1:]
    assert np.linalg.norm(vowel_a - vowel_i) > 1.5 * np.linalg.norm(vowel_a - higher_vowel_a)


def test_mel_filters_match_librosa():
    assert (
        pytest.approx(librosa.filters.mel(sr=SAMPLE_RATE, n_fft=512, n_mels=40), abs=1e-7)
        == cepstra.get_mel_filters(40).T
    )


def test_pitch_and_formants_agree_with_praat():
    tracks = Tracks(load_example_waveform())
    praat_sound = parselmouth.Sound(load_example_waveform().astype(float), SAMPLE_RATE)
    pitch = praat_sound.to_pitch()
    formants = praat_sound.to_formant_burg()
    expected = [
        [pitch.get_value_at_time(time_s), *(formants.get_value_at_time(number, time_s) for number in (1, 2))]
        for time_s in tracks.pitch.times_s
    ]
    errors = np.abs(np.column_stack([tracks["f0_hz"], tracks["formant_hz"][:, :2]]) / expected - 1)
    errors = errors[~np.isnan(errors).any(axis=1)]
    assert len(errors) > 150
    assert (errors[:, 0] <= 0.2).mean() >= 0.97
    assert (np.median(errors, axis=0) < 0.02).all()


def test_remove_pitch_outliers_drops_short_jump_and_keeps_long_one():
    f0_hz = np.repeat(np.float32([100, 700, 100, 300, 100]), [40, 4, 40, 30, 40])
    track = remove_pitch_outliers(PitchTrack(f0_hz, f0_hz))
    assert np.flatnonzero(np.isnan(track.f0_hz)).tolist() == [40, 41, 42, 43]


def test_pitch_track_ignores_whistling_consonant():
    assert np.nanmax(Tracks(load_example_waveform())["f0_hz"]) < 250


def test_chunked_tracks_match_unchunked_tracks(monkeypatch):
    names = ["intensity_db", "formant_hz", "mfcc", "hnr_db", "flux"]
    expected = Tracks(load_example_waveform()).compute_columns(names)
    monkeypatch.setattr("ser.features.tracks._CHUNK_FRAMES", 150)
    for name, values in Tracks(load_example_waveform()).compute_columns(names).items():
        assert values == pytest.approx(expected[name], rel=0.02, abs=0.02, nan_ok=True), name


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "waveform",
    [
        make_silence(0.1),
        make_noise(0.107),
        make_tone(440, 0.3),
        make_silence(0.3) + 1,
        1e4 * make_harmonic_tone(60, 0.2),
    ],
)
def test_tracks_have_one_row_per_frame_and_no_infinity(waveform):
    tracks = Tracks(waveform)
    for name, values in tracks.compute_columns(TRACKS).items():
        assert values.shape == (len(waveform) // 160,), name
        assert not np.isinf(values).any(), name


@given(st.floats(0, 3), st.floats(0, 3))
def test_slice_time_gives_minimum_length_for_any_range(start_s, end_s):
    part = Tracks(make_silence(0.555)).slice_time(start_s, end_s)
    assert len(part["intensity_db"]) == len(part.voiced) >= 10


def test_tracks_reject_too_short_waveform():
    with pytest.raises(AudioError, match="too short"):
        Tracks(make_tone(440, 0.05))


def test_resynthesis_error_falls_with_more_coefficients():
    speech = load_example_waveform(examples.SYNTHETIC)
    expected = cepstra.compute_static_mfcc(speech, 40)[:, 1:]
    errors = [
        np.abs(
            cepstra.compute_static_mfcc(synthesize_from_mfcc(cepstra.compute_static_mfcc(speech, count)), 40)[
                :, 1:
            ]
            - expected
        ).mean()
        for count in (5, 13, 40)
    ]
    assert errors == sorted(errors, reverse=True)


def test_resynthesis_is_voiced_only_with_pitch_track():
    coefficients = cepstra.compute_static_mfcc(synthesize_vowel(120), 13)
    assert Tracks(synthesize_from_mfcc(coefficients)).voiced.mean() < 0.3
    assert compute_track_median(
        synthesize_from_mfcc(coefficients, np.full(100, 160, np.float32)), "f0_hz"
    ) == pytest.approx(160, rel=0.01)
