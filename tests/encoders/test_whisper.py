import numpy as np
import pytest
import safetensors.numpy

from harness.checkpoints import read_cached_tensors
from harness.voices import load_example_waveform
from ser import examples
from ser.audio.decode import SAMPLE_RATE, decode
from ser.encoders import onnx_encoder
from ser.encoders.whisper import DOWNSAMPLED_AFTER_LAYERS, HIDDEN_SIZE, LAYER_COUNT, WhisperEncoder
from ser.encoders.whisper_graph import Padding, build_whisper_graph
from ser.errors import EncoderError
from ser.runtime.onnx_session import create_session
from training.data.speech import extract_speech


def compute_cosine_similarities(hidden_states, padded_hidden_states):
    """Yield each layer's mean cosine similarity over frames, after downsampling the reference to the same rate."""
    for state, expected in zip(hidden_states[1:], padded_hidden_states[1:], strict=True):
        downsampling_factor = len(hidden_states[0]) // len(state)
        expected = (
            expected.numpy()[: downsampling_factor * len(state)]
            .reshape(len(state), downsampling_factor, -1)
            .mean(axis=1)
        )
        yield (
            (state * expected).sum(axis=1) / np.linalg.norm(state, axis=1) / np.linalg.norm(expected, axis=1)
        ).mean()


@pytest.mark.slow
def test_every_state_matches_the_padded_pass_of_transformers(speak, tmp_path):
    # Importing transformers takes seconds, which collection would spend even when this test is deselected.
    from training.padding import build_reference_encoder, compute_padded_states

    weights = read_cached_tensors(WhisperEncoder.checkpoint)
    reference = build_reference_encoder(weights)
    empty_padding = Padding(np.zeros((LAYER_COUNT, 0, HIDDEN_SIZE)), np.zeros(0, np.float32))
    (tmp_path / "unpadded.onnx").write_bytes(
        build_whisper_graph(weights, empty_padding, DOWNSAMPLED_AFTER_LAYERS)
    )
    encoder = WhisperEncoder()
    unpadded_session = create_session(tmp_path / "unpadded.onnx", thread_count=1)
    # Neither is the clip from which the padding was sampled.
    for waveform in (
        load_example_waveform(examples.LONG)[6 * SAMPLE_RATE : 12 * SAMPLE_RATE],
        decode(speak(1)).channels[0],
    ):
        speech = extract_speech(waveform)
        padded_hidden_states = compute_padded_states(reference, speech)
        similarities = np.array(
            list(compute_cosine_similarities(encoder.encode(speech), padded_hidden_states))
        )
        assert (similarities > np.repeat([0.97, 0.92], [7, 3])).all(), similarities
        unpadded = unpadded_session.run(None, encoder.compute_inputs(speech))
        assert (similarities > np.array(list(compute_cosine_similarities(unpadded, padded_hidden_states))))[
            2:
        ].all()


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("EARMARK_ENCODER", raising=False)
    monkeypatch.setattr(onnx_encoder, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


WRONG_WEIGHTS = safetensors.numpy.save({"model.encoder.conv1.bias": np.zeros(4, np.float32)})


def test_ensure_model_file_rejects_weights_with_the_wrong_checksum(cache_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_ENCODER", str(tmp_path))
    with pytest.raises(EncoderError, match="holds neither"):
        WhisperEncoder().ensure_model_file()
    (tmp_path / "model.safetensors").write_bytes(WRONG_WEIGHTS)
    with pytest.raises(EncoderError, match="checksum"):
        WhisperEncoder().ensure_model_file()
    assert not (cache_directory / WhisperEncoder.file_name).exists()


def test_load_session_reports_a_damaged_file_in_the_encoder_directory(cache_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_ENCODER", str(tmp_path))
    (tmp_path / WhisperEncoder.file_name).write_bytes(b"half a file")
    with pytest.raises(EncoderError, match=f"{WhisperEncoder.file_name} is damaged"):
        WhisperEncoder().load_session(1)
    assert not cache_directory.exists()
