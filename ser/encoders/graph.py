"""Builds ONNX graphs node by node, with int8 dense layers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

Shapes = Mapping[str, Sequence[int | str]]
CONTRIB_DOMAIN = "com.microsoft"
# 8-bit weights saturate the int8 kernels of x86 processors that lack VNNI.
_MAX_QUANTIZED_WEIGHT = 63


class GraphBuilder:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def add_node(self, op: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Append a node and return its output's name; arrays among the inputs become constants."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def _add_constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add_dense(self, x: str, weight: NDArray[Any], bias: NDArray[Any]) -> str:
        """Append `x @ weight.T + bias` in int8, with one scale for each output, and return the output's name."""
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _MAX_QUANTIZED_WEIGHT
        quantized_weight = np.round(weight.T / scale).astype(np.int8)
        return self.add_node(
            "DynamicQuantizeMatMul", x, quantized_weight, scale, "", bias, domain=CONTRIB_DOMAIN
        )

    def serialize_model(self, name: str, inputs: Shapes, outputs: Shapes) -> bytes:
        def describe_tensors(shapes: Shapes) -> list[ValueInfoProto]:
            return [
                helper.make_tensor_value_info(tensor_name, TensorProto.FLOAT, shape)
                for tensor_name, shape in shapes.items()
            ]

        proto = helper.make_graph(
            self.nodes, name, describe_tensors(inputs), describe_tensors(outputs), self.constants
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        return bytes(helper.make_model(proto, opset_imports=opsets, ir_version=9).SerializeToString())
