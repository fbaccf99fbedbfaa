"""Sample the Whisper padding states that the encoder attends to, from one padded pass in transformers.

Embeddings depend on the result, so `make train` does not regenerate it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from transformers import WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper import modeling_whisper

from ser import examples
from ser.array_types import Float32Array
from ser.audio.decode import SAMPLE_RATE, decode
from ser.encoders.whisper import HIDDEN_SIZE, LAYER_COUNT, WhisperEncoder
from ser.encoders.whisper_graph import PADDING_FILE, Padding
from ser.runtime import serialization
from training.data.speech import extract_speech

_SPEECH_S = 3
_FIRST_SILENT_STEP = 161
# Most padding steps are similar, so a strided sample represents them. Attention sinks, whose norm far exceeds the
# median, receive much of the attention and are all retained.
_SAMPLING_STRIDE = 42
_SINK_NORM_RATIO = 4
_SINK_DETECTION_LAYER = 8


def build_reference_encoder(weights: Mapping[str, Float32Array]) -> Any:
    """Return the transformers Whisper encoder, truncated to the layers that Earmark runs."""
    dimensions = {"d_model": HIDDEN_SIZE, "encoder_attention_heads": 12, "encoder_ffn_dim": 3072}
    encoder = modeling_whisper.WhisperEncoder(WhisperConfig(encoder_layers=LAYER_COUNT, **dimensions)).eval()
    encoder.layer_norm = torch.nn.Identity()
    encoder.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return encoder.requires_grad_(False)


def compute_padded_states(encoder: Any, speech: Float32Array) -> list[torch.Tensor]:
    """Return each layer's input and the last layer's output for `speech` padded to 30 s."""
    features = WhisperFeatureExtractor()(
        speech, sampling_rate=SAMPLE_RATE, return_tensors="pt"
    ).input_features
    return [state[0] for state in encoder(features, output_hidden_states=True).hidden_states]


def sample_padding(encoder: Any) -> Padding:
    speech = extract_speech(decode(examples.get_example_path(examples.NATURAL)).channels[0])[
        : _SPEECH_S * SAMPLE_RATE
    ]
    states = [state[_FIRST_SILENT_STEP:] for state in compute_padded_states(encoder, speech)]
    norms = states[_SINK_DETECTION_LAYER].norm(dim=1).numpy()
    is_sink = norms > _SINK_NORM_RATIO * np.median(norms)
    steps = np.r_[np.flatnonzero(is_sink), np.flatnonzero(~is_sink)[::_SAMPLING_STRIDE]]
    inputs = [
        layer.self_attn_layer_norm(state[steps]) for layer, state in zip(encoder.layers, states, strict=False)
    ]
    return Padding(
        torch.stack(inputs).half().numpy(), np.where(is_sink[steps], 1, _SAMPLING_STRIDE).astype(np.float32)
    )


if __name__ == "__main__":
    PADDING_FILE.write_bytes(
        serialization.serialize(
            sample_padding(build_reference_encoder(WhisperEncoder.checkpoint.read_tensors()))
        )
    )
