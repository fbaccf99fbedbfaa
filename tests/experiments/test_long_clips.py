"""Experiments use all of a long clip, in bounded memory."""

import tracemalloc

import numpy as np
import pytest

from harness.voices import make_harmonic_tone, make_noise
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.experiments.generative import GmmPerClass
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.recipe import Recipe
from ser.experiments.views import FRAMES, PITCH, WAVEFORM, extract_views
from ser.workflows.experiments.execution import run_experiment

pytestmark = pytest.mark.slow


def test_views_cover_the_whole_clip():
    data = to_wav(np.concatenate([make_harmonic_tone(100, 30), make_harmonic_tone(200, 40)]))
    waveform, frames, pitch = extract_views(data, "long", [WAVEFORM, FRAMES["mfcc"], PITCH], Preprocessing())
    assert len(waveform) == 70 * SAMPLE_RATE
    assert len(frames) == 7000
    assert pitch == pytest.approx(200, rel=0.01)


def test_experiment_separates_classes_that_differ_only_after_30_seconds(tmp_path):
    for emotion, f0_hz in {"happy": 300, "sad": 100}.items():
        (tmp_path / "corpus" / emotion).mkdir(parents=True)
        for index in range(4):
            waveform = np.concatenate([make_harmonic_tone(170, 30), make_harmonic_tone(f0_hz + index, 4)])
            (tmp_path / "corpus" / emotion / f"{index}.wav").write_bytes(to_wav(waveform))
    summary, _ = run_experiment(
        Recipe(folders=(str(tmp_path / "corpus"),), features="mfcc", split="random", folds=2)
    )
    assert summary.ua.value == 100


@pytest.mark.parametrize(
    ("transform", "values_per_s"),
    [(FRAMES["tecc-40"].extract, 100), (Preprocessing(denoise="wiener"), SAMPLE_RATE)],
)
def test_peak_memory_grows_slower_than_the_clip(transform, values_per_s):
    peak_bytes = []
    for duration_s in (30, 90):
        waveform = make_noise(duration_s)
        tracemalloc.start()
        result = transform(waveform)
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(result) == duration_s * values_per_s
    assert peak_bytes[1] < 1.5 * peak_bytes[0]


def test_generative_model_samples_frames_from_many_long_clips():
    """Each clip alone is over the limit on training frames."""
    rng = np.random.default_rng(0)
    clips = np.empty(4, object)
    clips[:] = [rng.normal(mean, 1, (90_000, 1)) for mean in (-10, 10, 100, 100)]
    model = GmmPerClass(2).fit(clips, np.array(["a", "a", "b", "b"]))
    means = model.scaler_.inverse_transform(model.models_[0].means_)
    assert sorted(means[:, 0]) == pytest.approx([-10, 10], abs=0.5)


def test_network_scores_a_long_clip_by_all_its_segments():
    from ser.experiments.networks import NetworkClassifier

    rng = np.random.default_rng(0)
    low, high = (rng.normal(mean, 1, (1536, 4)).astype(np.float32) for mean in (-2, 2))
    clips = np.empty(2, object)
    clips[:] = [low, high]
    network = NetworkClassifier("lstm").fit(clips, np.array(["low", "high"]))
    clips[:] = [np.concatenate([high, low, low, low]), np.concatenate([low, high, high, high])]
    assert network.predict(clips).tolist() == ["low", "high"]
