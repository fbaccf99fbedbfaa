"""Shares the pretrained encoders' results among the processes of one test run.

Run as a program, it is the `earmark` command with that cache.
"""

import hashlib
import os
from pathlib import Path
from uuid import uuid4

import safetensors.numpy

from ser.array_types import Float32Array, Waveform
from ser.encoders.onnx_encoder import OnnxEncoder

_encode = OnnxEncoder.encode


def encode_with_cache(encoder: OnnxEncoder, waveform: Waveform) -> list[Float32Array]:
    """Return `encoder.encode(waveform)`, from the directory in the variable TEST_ENCODER_CACHE if it is there."""
    digest = hashlib.sha256(waveform.tobytes()).hexdigest()
    path = Path(os.environ["TEST_ENCODER_CACHE"], f"{encoder.id}-{waveform.dtype}-{digest}")
    if path.is_file():
        tensors = safetensors.numpy.load_file(path)
        return [tensors[str(layer)] for layer in range(len(tensors))]
    hidden_states = _encode(encoder, waveform)
    # Another process may read `path` at any time, so only a complete file has that name.
    partial_path = path.with_name(uuid4().hex)
    safetensors.numpy.save_file(
        {str(layer): state for layer, state in enumerate(hidden_states)}, partial_path
    )
    partial_path.replace(path)
    return hidden_states


def install_encoder_cache() -> None:
    OnnxEncoder.encode = encode_with_cache


if __name__ == "__main__":
    from ser.cli import main

    install_encoder_cache()
    main()
