import numpy as np
import pytest
from scipy.stats import zscore

from harness.checkpoints import read_cached_tensors
from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.effects import simulate_phone_line
from ser.audio.speech_windows import MIN_SPEECH_S
from ser.encoders.w2v_bert import LAYER_COUNT, W2vBertEncoder


@pytest.mark.slow
def test_every_state_matches_transformers():
    # Importing transformers takes seconds, which collection would spend even when this test is deselected.
    import torch
    from transformers import SeamlessM4TFeatureExtractor, Wav2Vec2BertConfig, Wav2Vec2BertModel

    with torch.device("meta"):
        reference = Wav2Vec2BertModel(
            Wav2Vec2BertConfig(num_hidden_layers=LAYER_COUNT, mask_time_prob=0)
        ).eval()
    tensors = read_cached_tensors(W2vBertEncoder.checkpoint)
    reference.load_state_dict({name: torch.from_numpy(value) for name, value in tensors.items()}, assign=True)
    activations = []
    for module in (reference.encoder.layers[-1].ffn1, reference.encoder.layers[-1].ffn2):
        module.output_dense.register_forward_pre_hook(lambda _, inputs: activations.append(inputs[0]))
    # Both are longer than the 1.3 s within which attention tells distances apart.
    waveform = load_example_waveform()[: 2 * SAMPLE_RATE]
    for speech in (waveform, simulate_phone_line(waveform)):
        inputs = SeamlessM4TFeatureExtractor()(speech, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.inference_mode():
            expected_states = reference(**inputs, output_hidden_states=True).hidden_states
        for state, expected in zip(
            W2vBertEncoder().encode(speech), [*expected_states, *activations[-2:]], strict=True
        ):
            # Each unit is compared over time, since a few large constant units would hide any error.
            correlations = np.mean(zscore(state) * zscore(expected[0].numpy()), axis=0)
            assert np.median(correlations) > 0.98
            assert np.corrcoef(state.mean(axis=0), expected[0].mean(axis=0))[0, 1] > 0.998


@pytest.mark.parametrize("extra_samples", [0, 160])
def test_encode_gives_finite_states_for_the_shortest_silent_window(extra_samples):
    states = W2vBertEncoder().encode(np.zeros(int(MIN_SPEECH_S * SAMPLE_RATE) + extra_samples, np.float32))
    assert [state.shape for state in states] == [(14, size) for size in W2vBertEncoder.layer_sizes]
    assert np.isfinite(np.hstack(states)).all()
