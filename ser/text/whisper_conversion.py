"""Converts a Whisper checkpoint from transformers' format to CTranslate2's, in int8, without PyTorch.

Run it as `python -m ser.text.whisper_conversion CHECKPOINT_DIRECTORY OUTPUT_DIRECTORY`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from ser.array_types import Float32Array

_TIMESTAMP_STEP_S = 0.02


def convert_checkpoint(checkpoint_directory: Path, output_directory: Path) -> None:
    from ctranslate2.specs import WhisperSpec

    config = json.loads((checkpoint_directory / "config.json").read_bytes())
    generation_config = json.loads((checkpoint_directory / "generation_config.json").read_bytes())
    tensors: dict[str, Float32Array] = {}
    for path in checkpoint_directory.glob("model*.safetensors"):
        tensors |= load_file(path)
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _set_weights(spec, {name.removeprefix("model."): tensor for name, tensor in tensors.items()})
    spec.config.suppress_ids = generation_config["suppress_tokens"]
    spec.config.suppress_ids_begin = generation_config["begin_suppress_tokens"]
    spec.config.alignment_heads = generation_config["alignment_heads"]
    spec.config.lang_ids = sorted(generation_config.get("lang_to_id", {}).values())
    tokenizer_path = checkpoint_directory / "tokenizer.json"
    spec.register_vocabulary(_read_vocabulary(tokenizer_path, config["vocab_size"]))
    spec.register_file(str(tokenizer_path))
    spec.validate()
    spec.optimize(quantization="int8_float32")
    spec.save(str(output_directory))


def _read_vocabulary(tokenizer_path: Path, size: int) -> list[str]:
    """Return `size` tokens in the order of their ids. Older tokenizers omit the timestamp tokens at the end."""
    token_ids = Tokenizer.from_file(str(tokenizer_path)).get_vocab()
    tokens = sorted(token_ids, key=token_ids.__getitem__)
    return tokens + [f"<|{index * _TIMESTAMP_STEP_S:.2f}|>" for index in range(size - len(tokens))]


def _set_weights(spec: Any, tensors: dict[str, Float32Array]) -> None:
    def set_linear(layer: Any, *names: str) -> None:
        """Give `layer` the stacked weights of `names`. Whisper's key projections have no bias."""
        weights = [tensors[f"{name}.weight"] for name in names]
        zeros = np.zeros(len(weights[0]), weights[0].dtype)
        layer.weight = np.concatenate(weights)
        layer.bias = np.concatenate([tensors.get(f"{name}.bias", zeros) for name in names])

    def set_layer_norm(layer: Any, name: str) -> None:
        layer.gamma = tensors[f"{name}.weight"]
        layer.beta = tensors[f"{name}.bias"]

    def set_attention(attention: Any, name: str, *projection_groups: str) -> None:
        for linear, group in zip(attention.linear[:-1], projection_groups, strict=True):
            set_linear(linear, *(f"{name}.{projection}_proj" for projection in group))
        set_linear(attention.linear[-1], f"{name}.out_proj")
        set_layer_norm(attention.layer_norm, f"{name}_layer_norm")

    for stack_name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = tensors[f"{stack_name}.embed_positions.weight"]
        set_layer_norm(stack.layer_norm, f"{stack_name}.layer_norm")
        for index, layer in enumerate(stack.layer):
            prefix = f"{stack_name}.layers.{index}"
            set_attention(layer.self_attention, f"{prefix}.self_attn", "qkv")
            if stack is spec.decoder:
                set_attention(layer.attention, f"{prefix}.encoder_attn", "q", "kv")
            set_linear(layer.ffn.linear_0, f"{prefix}.fc1")
            set_linear(layer.ffn.linear_1, f"{prefix}.fc2")
            set_layer_norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
    set_linear(spec.encoder.conv1, "encoder.conv1")
    set_linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = tensors["decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = tensors["decoder.embed_tokens.weight"]


if __name__ == "__main__":
    # CTranslate2's specifications import PyTorch if it is installed. That takes seconds, and nothing here uses it.
    sys.modules["torch"] = None  # type: ignore[assignment]
    convert_checkpoint(*map(Path, sys.argv[1:]))
