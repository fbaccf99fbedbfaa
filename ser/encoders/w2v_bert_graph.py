"""Builds the int8 ONNX graph of w2v-BERT's first conformer layers from their weights."""

from collections.abc import Mapping

import numpy as np

from ser.array_types import Float32Array
from ser.audio.decode import SAMPLE_RATE
from ser.encoders.graph import CONTRIB_DOMAIN, GraphBuilder, Shapes

_HEAD_SIZE = 64
_MEL_COUNT = 80
_MIN_MEL_HZ = 20
_MIN_MEL_POWER = np.finfo(np.float32).eps
# Attention has a position embedding for each distance from -64 to 8 steps. Others share the nearest one's.
_MAX_LEFT_DISTANCE = 64
_MAX_RIGHT_DISTANCE = 8


def build_w2v_bert_graph(weights: Mapping[str, Float32Array], layer_count: int, fft_size: int) -> bytes:
    """Return a serialized model from a power spectrogram (frame_count, bin_count) to each layer's hidden state.

    `weights` are named as in transformers' `Wav2Vec2BertModel`. `frame_count` must be even. Hidden state 0 is the
    projected filter bank features, with one step for every two frames. The last layer's two feed-forward
    activations follow the hidden states.
    """
    graph = _ConformerBuilder(weights)
    hidden_states = [graph.add_feature_projection("power", fft_size)]
    position_indices = graph.add_position_indices(hidden_states[0])
    for index in range(layer_count):
        hidden_states.append(graph.add_layer(hidden_states[-1], f"encoder.layers.{index}", position_indices))
    outputs = hidden_states + graph.feed_forward_activations[-2:]
    shapes: Shapes = {name: [f"steps-{name}", f"size-{name}"] for name in outputs}
    return graph.serialize_model("w2v-bert", {"power": ["frames", fft_size // 2 + 1]}, shapes)


def _compute_mel_filters(fft_size: int) -> Float32Array:
    """Return Kaldi's filters, which are triangles on the mel scale, shape (bin_count, mel_count)."""
    bin_mels = np.log1p(np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE) / 700)
    edges = np.linspace(np.log1p(_MIN_MEL_HZ / 700), bin_mels[-1], _MEL_COUNT + 2)
    filters = [np.interp(bin_mels, edges[index : index + 3], (0, 1, 0)) for index in range(_MEL_COUNT)]
    return np.array(filters, np.float32).T


class _ConformerBuilder(GraphBuilder):
    """Each method appends nodes that read `x`, shape (step_count, hidden_size), and returns the output's name."""

    def __init__(self, weights: Mapping[str, Float32Array]) -> None:
        super().__init__()
        self._weights = weights
        self.hidden_size = len(weights["feature_projection.projection.bias"])
        self.feed_forward_activations: list[str] = []

    def add_feature_projection(self, power: str, fft_size: int) -> str:
        x = self.add_node("MatMul", power, _compute_mel_filters(fft_size))
        x = self.add_node("Log", self.add_node("Max", x, np.array(_MIN_MEL_POWER)))
        # Each band is standardized over the whole window.
        x = self.add_node(
            "LayerNormalization", self.add_node("Transpose", x), np.ones(1, np.float32), epsilon=1e-7
        )
        x = self.add_node("Reshape", self.add_node("Transpose", x), np.array([-1, 2 * _MEL_COUNT]))
        x = self._add_layer_norm(x, "feature_projection.layer_norm")
        return self.add_node("Gemm", x, *self._get_parameters("feature_projection.projection"), transB=1)

    def add_position_indices(self, x: str) -> str:
        """Append the index of the position embedding for each head, query and key."""
        step_count = self.add_node("Squeeze", self.add_node("Shape", x, end=1))
        steps = self.add_node("Range", np.array(0), step_count, np.array(1))
        distances = self.add_node("Sub", steps, self.add_node("Unsqueeze", steps, np.array([1])))
        distances = self.add_node(
            "Clip", distances, np.array(-_MAX_LEFT_DISTANCE), np.array(_MAX_RIGHT_DISTANCE)
        )
        indices = self.add_node("Add", distances, np.array(_MAX_LEFT_DISTANCE))
        return self.add_node("Expand", indices, np.array([self.hidden_size // _HEAD_SIZE, 1, 1]))

    def add_layer(self, x: str, layer: str, position_indices: str) -> str:
        x = self.add_node("Add", x, self._add_feed_forward(x, f"{layer}.ffn1"))
        x = self.add_node("Add", x, self._add_attention(x, f"{layer}.self_attn", position_indices))
        x = self.add_node("Add", x, self._add_convolution(x, f"{layer}.conv_module"))
        x = self.add_node("Add", x, self._add_feed_forward(x, f"{layer}.ffn2"))
        return self._add_layer_norm(x, f"{layer}.final_layer_norm")

    def _get_parameters(self, name: str) -> tuple[Float32Array, Float32Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _add_layer_norm(self, x: str, name: str) -> str:
        return self.add_node("LayerNormalization", x, *self._get_parameters(name))

    def _add_swish(self, x: str) -> str:
        return self.add_node("QuickGelu", x, alpha=1.0, domain=CONTRIB_DOMAIN)

    def _add_feed_forward(self, x: str, name: str) -> str:
        x = self._add_layer_norm(x, f"{name}_layer_norm")
        x = self._add_swish(self.add_dense(x, *self._get_parameters(f"{name}.intermediate_dense")))
        self.feed_forward_activations.append(x)
        weight, bias = self._get_parameters(f"{name}.output_dense")
        # A conformer adds half of each feed-forward module's output.
        return self.add_dense(x, weight / 2, bias / 2)

    def _add_attention(self, x: str, name: str, position_indices: str) -> str:
        x = self._add_layer_norm(x, f"{name}_layer_norm")
        parts = (self._get_parameters(f"{name}.linear_{part}") for part in "qkv")
        weight, bias = map(np.concatenate, zip(*parts, strict=True))
        scale = np.repeat(np.array([_HEAD_SIZE**-0.5, 1, 1], np.float32), self.hidden_size)
        x = self.add_dense(x, weight * scale[:, None], bias * scale)
        x = self.add_node("Reshape", x, np.array([-1, 3, self.hidden_size // _HEAD_SIZE, _HEAD_SIZE]))
        x = self.add_node("Transpose", x, perm=[1, 2, 0, 3])
        query, key, value = (self.add_node("Gather", x, np.array(part), axis=0) for part in range(3))
        by_distance = self.add_node("MatMul", query, self._weights[f"{name}.distance_embedding.weight"].T)
        scores = self.add_node(
            "Add",
            self.add_node("FusedMatMul", query, key, transB=1, domain=CONTRIB_DOMAIN),
            self.add_node("GatherElements", by_distance, position_indices, axis=2),
        )
        x = self.add_node("MatMul", self.add_node("Softmax", scores), value)
        x = self.add_node(
            "Reshape", self.add_node("Transpose", x, perm=[1, 0, 2]), np.array([-1, self.hidden_size])
        )
        return self.add_dense(x, *self._get_parameters(f"{name}.linear_out"))

    def _add_convolution(self, x: str, name: str) -> str:
        x = self._add_layer_norm(x, f"{name}.layer_norm")
        # The pointwise convolutions are written as dense layers, so that they run in int8.
        no_bias = np.zeros(self.hidden_size, np.float32)
        values, gates = (
            self.add_dense(x, weight, no_bias)
            for weight in np.split(self._weights[f"{name}.pointwise_conv1.weight"][..., 0], 2)
        )
        x = self.add_node("Mul", values, self.add_node("Sigmoid", gates))
        # The depthwise convolution is causal. ONNX Runtime has a fast kernel for it in two dimensions only.
        kernel = self._weights[f"{name}.depthwise_conv.weight"][:, :, None]
        x = self.add_node("Reshape", x, np.array([1, 1, -1, self.hidden_size]))
        x = self.add_node("Transpose", x, perm=[0, 3, 1, 2])
        x = self.add_node("Conv", x, kernel, group=self.hidden_size, pads=[0, kernel.shape[-1] - 1, 0, 0])
        x = self.add_node("Transpose", x, perm=[0, 2, 3, 1])
        x = self.add_node("Reshape", x, np.array([-1, self.hidden_size]))
        x = self._add_swish(self._add_layer_norm(x, f"{name}.depthwise_layer_norm"))
        return self.add_dense(x, self._weights[f"{name}.pointwise_conv2.weight"][..., 0], no_bias)
