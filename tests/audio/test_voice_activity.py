import numpy as np
import pytest
import soxr

from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.voice_activity import VAD_SAMPLE_RATE, detect_voice_activity


@pytest.mark.slow
def test_batched_detection_matches_silero_step_by_step():
    import torch
    from silero_vad import load_silero_vad

    waveform = soxr.resample(
        np.resize(load_example_waveform(), 20 * SAMPLE_RATE + 100), SAMPLE_RATE, VAD_SAMPLE_RATE
    )
    reference_model = load_silero_vad(onnx=True)
    steps = torch.tensor(waveform[: 625 * 256]).reshape(-1, 256)
    expected = [reference_model(step, VAD_SAMPLE_RATE).item() for step in steps]
    assert min(expected) < 0.1 < 0.9 < max(expected)
    assert detect_voice_activity(waveform) == pytest.approx(expected, abs=1e-4)
