import numpy as np
import pytest

from harness.voices import load_example_waveform
from ser import examples
from ser.analysis.attribution import compute_attribution
from ser.analysis.encoding import encode_voices
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.models.pretrained import load_pretrained_bundle


def encode_and_attribute(waveform):
    [encoded] = encode_voices(Recording("clip", (waveform,)), load_pretrained_bundle(), speakers=1)
    return encoded, compute_attribution(encoded, load_pretrained_bundle(), lambda _: None)


@pytest.mark.slow
def test_attribution_is_highest_for_the_synthetic_part_of_a_short_clip():
    encoded, attribution = encode_and_attribute(
        np.concatenate(
            [
                load_example_waveform()[: 2 * SAMPLE_RATE],
                load_example_waveform(examples.SYNTHETIC)[:SAMPLE_RATE],
            ]
        )
    )
    is_synthetic = np.array([segment.start_s > 2 for segment in attribution.segments])
    assert attribution.synthetic[is_synthetic].mean() > max(0, attribution.synthetic[~is_synthetic].mean())
    assert np.isclose(sum(segment.speech_s for segment in attribution.segments), encoded.voice.speech_s)


@pytest.mark.slow
def test_attribution_is_highest_for_the_shifted_windows_of_a_long_clip():
    _, attribution = encode_and_attribute(
        np.concatenate(
            [load_example_waveform(), load_example_waveform(examples.SHIFTED), load_example_waveform()]
        )
    )
    strongest = attribution.segments[attribution.shifted.argmax()]
    assert 1 < (strongest.start_s + strongest.end_s) / 2 * SAMPLE_RATE / len(load_example_waveform()) < 2
    assert all(len(drops) == len(attribution.segments) for drops in attribution.emotions.values())
