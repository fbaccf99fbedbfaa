import numpy as np
import pytest

import ser
from harness.live import CHUNK_SAMPLES, compute_track_agreement
from harness.voices import load_example_waveform, make_noise
from ser import examples
from ser.analysis.live import LiveBuffer
from ser.audio.decode import SAMPLE_RATE
from ser.features.tracks import Tracks
from ser.models.pretrained import load_pretrained_bundle


@pytest.mark.parametrize("chunk_count", [2, 15])
def test_measure_frames_matches_offline_tracks_at_any_polling_interval(chunk_count):
    waveform = load_example_waveform()
    buffer = LiveBuffer()
    rows = {}
    for start in range(0, len(waveform) - chunk_count * CHUNK_SAMPLES, chunk_count * CHUNK_SAMPLES):
        buffer = buffer.append_chunk(start, waveform[start : start + chunk_count * CHUNK_SAMPLES])
        if frames := buffer.measure_frames(max(rows, default=-1) + 1, 5500):
            rows |= enumerate(np.nan_to_num(np.column_stack(frames[1:])), frames.first_index)
    assert sorted(rows) == list(range(min(rows), max(rows) + 1))
    assert compute_track_agreement(rows, Tracks(waveform)).min() > 96
    assert len(buffer.waveform) <= 3 * SAMPLE_RATE


def test_classify_emotion_does_not_run_the_second_encoder(monkeypatch):
    bundle = load_pretrained_bundle()
    monkeypatch.setattr(
        type(bundle.encoders[1]), "encode", lambda *_: pytest.fail("Live ran the second encoder.")
    )
    assert LiveBuffer().append_chunk(0, load_example_waveform()[: 2 * SAMPLE_RATE]).classify_emotion(bundle)


def test_classify_emotion_returns_none_without_speech():
    bundle = load_pretrained_bundle()
    angry_buffer = LiveBuffer().append_chunk(0, load_example_waveform(examples.ANGRY)[: 2 * SAMPLE_RATE])
    assert angry_buffer.classify_emotion(bundle).label == "angry"
    assert LiveBuffer().append_chunk(0, make_noise(2)).classify_emotion(bundle) is None
    assert LiveBuffer().append_chunk(0, load_example_waveform()[:160]).classify_emotion(bundle) is None


def test_examples_get_the_verdicts_in_their_descriptions():
    def analyze_example(title):
        return ser.analyze(examples.get_example_path(title))

    emotions = [
        analyze_example(title)[0].emotion for title in (examples.ANGRY, examples.HAPPY, examples.DISGUISED)
    ]
    assert [(emotion.label, emotion.grade) for emotion in emotions] == [
        ("angry", "clear"),
        ("happy", "leans"),
        ("angry", "clear"),
    ]
    assert analyze_example(examples.SAD)[0].emotion.label == "sad"
    assert analyze_example(examples.DISGUISED)[0].disguise.verdict == "shifted"
    assert [voice.spoof.verdict for voice in analyze_example(examples.CALL)] == ["synthetic", "natural"]
    assert sum(examples.get_example_path(title).stat().st_size for title in examples.TITLES) < 1.5e6
