"""Rebuild ser/audio/silero-8k.onnx: Silero VAD's 8 kHz weights, in a graph that processes many steps per call.

Silero's graph processes one 32 ms step per call, and the call overhead exceeds the computation.
"""

from importlib.resources import files

import numpy as np
import onnx
from onnx import numpy_helper

from ser.audio.voice_activity import INPUT_LENGTH, STATE_SHAPE, VAD_MODEL_FILE
from ser.encoders.graph import GraphBuilder, Shapes


def load_published_weights() -> dict[str, np.ndarray]:
    model = onnx.load_from_string(files("silero_vad").joinpath("data/silero_vad.onnx").read_bytes())
    [rate_switch] = [node for node in model.graph.node if node.op_type == "If"]
    [subgraph_8_khz] = [branch.g for branch in rate_switch.attribute if branch.name == "else_branch"]
    return {
        node.output[0].rpartition("__")[2]: numpy_helper.to_array(node.attribute[0].t)
        for node in subgraph_8_khz.node
        if node.op_type == "Constant"
    }


def build_vad_graph(weights: dict[str, np.ndarray]) -> bytes:
    graph = GraphBuilder()
    add_node = graph.add_node

    def reorder_gates(name: str) -> np.ndarray:
        """Convert the LSTM parameter `name` from PyTorch's gate order to ONNX's."""
        input_gate, forget_gate, cell_gate, output_gate = np.split(weights[f"decoder.rnn.{name}"], 4)
        return np.concatenate([input_gate, output_gate, forget_gate, cell_gate])[None]

    # Steps are the rows of one image, and no kernel is more than one row high.
    x = add_node(
        "Unsqueeze", add_node("Pad", "steps", np.array([0, 0, 0, 32]), mode="reflect"), np.array([0, 1])
    )
    x = add_node("Conv", x, weights["stft.forward_basis_buffer"][:, :, None], strides=[1, 64])
    x = add_node("ReduceL2", add_node("Reshape", x, np.array([2, 65, -1, 4])), np.array([0]))
    for layer, stride in enumerate((1, 2, 2, 1)):
        kernel, bias = (weights[f"encoder.{layer}.reparam_conv.{part}"] for part in ("weight", "bias"))
        x = add_node(
            "Relu", add_node("Conv", x, kernel[:, :, None], bias, pads=[0, 1, 0, 1], strides=[1, stride])
        )
    x = add_node("Transpose", add_node("Squeeze", x, np.array([3])), perm=[2, 0, 1])
    lstm = (
        reorder_gates("weight_ih"),
        reorder_gates("weight_hh"),
        np.hstack([reorder_gates("bias_ih"), reorder_gates("bias_hh")]),
    )
    x = add_node("LSTM", x, *lstm, "", "hidden", "cell", hidden_size=STATE_SHAPE[-1])
    graph.nodes[-1].output.extend(["next_hidden", "next_cell"])
    x = add_node("Relu", add_node("Reshape", x, np.array([-1, STATE_SHAPE[-1]])))
    x = add_node("Gemm", x, weights["decoder.decoder.2.weight"][:, :, 0].T, weights["decoder.decoder.2.bias"])
    inputs: Shapes = {"steps": ["n", INPUT_LENGTH], "hidden": STATE_SHAPE, "cell": STATE_SHAPE}
    return graph.serialize_model(
        "silero-vad",
        inputs,
        {add_node("Sigmoid", x): ["n", 1], "next_hidden": STATE_SHAPE, "next_cell": STATE_SHAPE},
    )


if __name__ == "__main__":
    VAD_MODEL_FILE.write_bytes(build_vad_graph(load_published_weights()))
