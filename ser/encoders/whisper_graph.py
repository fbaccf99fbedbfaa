"""Builds the int8 ONNX graph of Whisper's first encoder layers from their weights."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from librosa.filters import mel
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.audio.decode import SAMPLE_RATE
from ser.encoders.graph import CONTRIB_DOMAIN, GraphBuilder, Shapes
from ser.runtime import serialization

PADDING_FILE = Path(__file__).with_name("whisper-padding.safetensors")
_HEAD_SIZE = 64


@dataclass(frozen=True, eq=False)
class Padding:
    """A sample of the silence that pads every clip to 30 s in Whisper's training, and that its layers attend to.

    `inputs` is each layer's attention input for those frames, shape (layer_count, frame_count, hidden_size). `counts`
    is the number of padding frames that each sampled frame represents.
    """

    inputs: NDArray[np.floating]
    counts: Float32Array


def load_padding() -> Padding:
    return serialization.deserialize(Padding, PADDING_FILE.read_bytes())


def build_whisper_graph(
    weights: Mapping[str, Float32Array], padding: Padding, downsampled_after_layers: Collection[int]
) -> bytes:
    """Return a serialized model from a power spectrogram (frame_count, 201) to each layer's hidden state.

    `weights` are named as in transformers' `WhisperEncoder`. Hidden state 0 is the convolutions' output, at half the
    spectrogram's frame rate. Frames are averaged in pairs after each of `downsampled_after_layers`, which count from
    1.
    """
    graph = GraphBuilder()
    add_node = graph.add_node
    hidden_size, mel_count, _ = weights["conv1.weight"].shape
    qkv_shape = (3, hidden_size // _HEAD_SIZE, _HEAD_SIZE)

    def to_scalar(value: float) -> Float32Array:
        return np.array(value, np.float32)

    def get_weight_and_bias(name: str) -> tuple[Float32Array, Float32Array]:
        return weights[f"{name}.weight"], weights.get(f"{name}.bias", np.zeros(hidden_size, np.float32))

    def add_attention(
        hidden: str, layer: str, padding_inputs: NDArray[np.floating], downsampling_factor: int
    ) -> str:
        parts = (get_weight_and_bias(f"{layer}.self_attn.{part}_proj") for part in "qkv")
        weight, bias = map(np.concatenate, zip(*parts, strict=True))
        hidden = add_node(
            "Transpose",
            add_node("Reshape", graph.add_dense(hidden, weight, bias), np.array([-1, *qkv_shape])),
            perm=[1, 2, 0, 3],
        )
        q, k, v = (add_node("Gather", hidden, np.array(part), axis=0) for part in range(3))
        _, keys, values = (
            (padding_inputs.astype(np.float32) @ weight.T + bias)
            .reshape(-1, *qkv_shape)
            .transpose(1, 2, 0, 3)
        )
        k = add_node("Concat", keys, k, axis=1)
        v = add_node("Concat", values, v, axis=1)
        scores = add_node("FusedMatMul", q, k, transB=1, alpha=_HEAD_SIZE**-0.5, domain=CONTRIB_DOMAIN)
        # A key that represents n frames gets n times the attention.
        counts = np.r_[padding.counts, np.full(len(weights["embed_positions.weight"]), downsampling_factor)]
        log_counts = add_node(
            "Slice", np.log(counts, dtype=np.float32), np.array([0]), add_node("Shape", scores, start=2)
        )
        hidden = add_node("MatMul", add_node("Softmax", add_node("Add", scores, log_counts)), v)
        return add_node("Reshape", add_node("Transpose", hidden, perm=[1, 0, 2]), np.array([-1, hidden_size]))

    def add_downsampling(x: str) -> str:
        even, odd = (
            add_node("Slice", x, *np.array([[start], [end], [0], [2]]))
            for start, end in ((0, -1), (1, 2**31))
        )
        return add_node("Mul", add_node("Add", even, odd), to_scalar(0.5))

    x = add_node("MatMul", "power", mel(sr=SAMPLE_RATE, n_fft=400, n_mels=mel_count).T)
    x = add_node("Mul", add_node("Log", add_node("Max", x, to_scalar(1e-10))), to_scalar(0.25 / np.log(10)))
    x = add_node(
        "Add", add_node("Max", x, add_node("Sub", add_node("ReduceMax", x), to_scalar(2))), to_scalar(1)
    )
    x = add_node("Unsqueeze", add_node("Transpose", x), np.array([0]))
    x = add_node("Gelu", add_node("Conv", x, *get_weight_and_bias("conv1"), pads=[1, 1]))
    x = add_node("Gelu", add_node("Conv", x, *get_weight_and_bias("conv2"), pads=[1, 1], strides=[2]))
    hidden_states = [add_node("Transpose", add_node("Squeeze", x, np.array([0])))]
    downsampling_factor = 1
    x = add_node(
        "Add",
        hidden_states[0],
        add_node("Slice", weights["embed_positions.weight"], np.array([0]), add_node("Shape", x, start=2)),
    )

    for index, padding_inputs in enumerate(padding.inputs):
        if index in downsampled_after_layers:
            x = add_downsampling(x)
            downsampling_factor *= 2
        layer = f"layers.{index}"
        hidden = add_attention(
            add_node("LayerNormalization", x, *get_weight_and_bias(f"{layer}.self_attn_layer_norm")),
            layer,
            padding_inputs,
            downsampling_factor,
        )
        x = add_node("Add", x, graph.add_dense(hidden, *get_weight_and_bias(f"{layer}.self_attn.out_proj")))
        hidden = add_node("LayerNormalization", x, *get_weight_and_bias(f"{layer}.final_layer_norm"))
        hidden = add_node(
            "Gelu", graph.add_dense(hidden, *get_weight_and_bias(f"{layer}.fc1")), approximate="tanh"
        )
        x = add_node("Add", x, graph.add_dense(hidden, *get_weight_and_bias(f"{layer}.fc2")))
        hidden_states.append(x)

    shapes: Shapes = {state: [f"steps-{state}", hidden_size] for state in hidden_states}
    return graph.serialize_model("earmark-encoder", {"power": ["frames", 201]}, shapes)
