"""Speaker embeddings from Resemblyzer (GE2E, trained on VoxCeleb and LibriSpeech), used as the peer."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from ser.array_types import Embedding, Float32Array
from ser.audio.decode import SAMPLE_RATE, decode
from training.cache import cached
from training.processes import map_in_processes


@cache
def load_encoder() -> Any:
    from resemblyzer import VoiceEncoder

    # The package's own checkpoint is in a format that PyTorch no longer loads by default.
    with patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"):
        return VoiceEncoder("cpu", verbose=False)


def _embed_file(path: str) -> Embedding:
    from resemblyzer import preprocess_wav

    return load_encoder().embed_utterance(preprocess_wav(decode(path).channels[0], SAMPLE_RATE))


@cached
def embed_files(shared: Path, paths: list[str]) -> Float32Array:
    """Return one embedding for each of `paths` under `shared`, with Resemblyzer's trimming and normalization."""
    return np.array(map_in_processes(_embed_file, paths, "Resemblyzer"))
