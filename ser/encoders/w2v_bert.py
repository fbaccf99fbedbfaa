"""The first four conformer layers of Meta's w2v-BERT 2.0, a self-supervised model that keeps synthesis artifacts."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.array_types import Float32Array, Waveform
from ser.encoders.download import Checkpoint
from ser.encoders.onnx_encoder import OnnxEncoder
from ser.features.frames import compute_power_spectrum

LAYER_COUNT = 4
HIDDEN_SIZE = 1024
# The activations within the last layer's two feed-forward modules are returned as two more layers. Their units are
# sparse detectors, which separate synthetic from natural speech better than the hidden states do.
FEED_FORWARD_LAYERS = (LAYER_COUNT + 1, LAYER_COUNT + 2)
# The framing of Kaldi's filter bank features, on which the model was trained.
_FRAME_LENGTH = 400
_HOP_LENGTH = 160
_FFT_SIZE = 512
_PRE_EMPHASIS = 0.97
_INT16_SCALE = 2**15
_POVEY_WINDOW = (np.hanning(_FRAME_LENGTH) ** 0.85).astype(np.float32)


class W2vBertEncoder(OnnxEncoder):
    id = "w2v-bert"
    layer_sizes = (HIDDEN_SIZE,) * (1 + LAYER_COUNT) + (4 * HIDDEN_SIZE,) * len(FEED_FORWARD_LAYERS)
    frame_shift_s = 0.02
    file_name = "w2v-bert-4-layers-int8-v1.onnx"
    checkpoint = Checkpoint(
        repository="facebook/w2v-bert-2.0",
        revision="da985ba0987f70aaeb84a80f2851cfac8c697a7b",
        module_prefix="",
        tensor_prefixes=(
            "feature_projection.",
            *(f"encoder.layers.{index}." for index in range(LAYER_COUNT)),
        ),
        sha256="0947225f9c976ea47a9e7b00e678d3bc18fd779c6ea3a2b5d7fa68da0da7dbf6",
        local_path="w2v-bert-2.0/model.safetensors",
    )

    def build_graph(self, tensors: Mapping[str, Float32Array]) -> bytes:
        # Building needs onnx, which is slow to import and is used once on each machine.
        from ser.encoders.w2v_bert_graph import build_w2v_bert_graph

        return build_w2v_bert_graph(tensors, LAYER_COUNT, _FFT_SIZE)

    def compute_inputs(self, waveform: Waveform) -> dict[str, Float32Array]:
        frames = sliding_window_view(waveform * np.float32(_INT16_SCALE), _FRAME_LENGTH)[::_HOP_LENGTH]
        frames = frames - frames.mean(axis=1, keepdims=True)
        # The window is 0 at the first sample, so that sample needs no pre-emphasis.
        frames[:, 1:] -= _PRE_EMPHASIS * frames[:, :-1]
        # The model reads two frames in each step.
        even_count = len(frames) // 2 * 2
        return {"power": compute_power_spectrum(frames[:even_count] * _POVEY_WINDOW, _FFT_SIZE)}
