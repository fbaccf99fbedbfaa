"""The first ten encoder layers of OpenAI's Whisper small."""

from collections.abc import Mapping

from ser.array_types import Float32Array, Waveform
from ser.encoders.download import Checkpoint
from ser.encoders.onnx_encoder import OnnxEncoder
from ser.features.frames import compute_power_spectrogram

LAYER_COUNT = 10
HIDDEN_SIZE = 768
# Frames are averaged in pairs after each of these layers, so that ten layers cost about as much as seven.
DOWNSAMPLED_AFTER_LAYERS = (5, 7)
_FFT_SIZE = 400
_HOP_LENGTH = 160


class WhisperEncoder(OnnxEncoder):
    id = "whisper-small"
    layer_sizes = (HIDDEN_SIZE,) * (1 + LAYER_COUNT)
    frame_shift_s = 0.02
    file_name = "whisper-small-10-layers-int8-v2.onnx"
    checkpoint = Checkpoint(
        repository="openai/whisper-small",
        revision="973afd24965f72e36ca33b3055d56a652f456b4d",
        module_prefix="model.encoder.",
        tensor_prefixes=("conv", "embed_positions", *(f"layers.{index}." for index in range(LAYER_COUNT))),
        sha256="9ef9bed373a3c6d5d7a83e039ca47ccdc68beb1afc2cf2ca30d573c0a988f74f",
        local_path="model.safetensors",
    )

    def build_graph(self, tensors: Mapping[str, Float32Array]) -> bytes:
        # Building needs onnx and librosa, which are slow to import and are used once on each machine.
        from ser.encoders.whisper_graph import build_whisper_graph, load_padding

        return build_whisper_graph(tensors, load_padding(), DOWNSAMPLED_AFTER_LAYERS)

    def compute_inputs(self, waveform: Waveform) -> dict[str, Float32Array]:
        return {"power": compute_power_spectrogram(waveform, _FFT_SIZE, _HOP_LENGTH)}
