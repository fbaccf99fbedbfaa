from pathlib import Path

import numpy as np
import pytest

import ser
from harness.voices import load_example_waveform, make_silence
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.experiments.conditions import NOISE_SNR_DB
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.views import FRAMES, VECTORS, extract_views, select_encoder_columns

HOLD_MUSIC = Path("/usr/share/asterisk/moh/macroform-robot_dity.wav")
FULL_CLEANUP = Preprocessing(denoise="wiener", remove_silence=True, normalise=True, pre_emphasis=True)


@pytest.mark.parametrize("view", [*VECTORS.values(), *FRAMES.values()], ids=lambda view: view.key)
def test_view_names_every_column_and_handles_a_clip_without_speech(view):
    for waveform in (load_example_waveform()[:20_000], make_silence(0.01)):
        [values] = extract_views(to_wav(waveform), "clip", [view], FULL_CLEANUP)
        assert values.shape[-1] == len(view.list_families())
        assert values.ndim == 1 or np.isfinite(values).all()
    assert "other" not in view.list_families()
    assert len(set(view.list_families())) > 1


def test_noisy_condition_is_deterministic_and_has_the_stated_snr():
    first, second = (Preprocessing(condition="noisy")(load_example_waveform()) for _ in range(2))
    assert np.array_equal(first, second)
    assert 20 * np.log10(
        load_example_waveform().std() / (first - load_example_waveform()).std()
    ) == pytest.approx(NOISE_SNR_DB, abs=0.01)


@pytest.mark.skipif(not HOLD_MUSIC.exists(), reason="asterisk-moh-opsound-wav is not installed")
def test_encoder_view_excludes_music_as_the_stored_embedding_does():
    music = decode(HOLD_MUSIC).channels[0][10 * SAMPLE_RATE : 30 * SAMPLE_RATE]
    data = to_wav(np.concatenate([load_example_waveform(), make_silence(1), music]))
    [features] = extract_views(data, "clip.wav", [VECTORS["encoder"]], Preprocessing())
    assert np.array_equal(features, select_encoder_columns(ser.embed(data)))
