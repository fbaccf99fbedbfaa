"""Fit the mapping that converts speakers enrolled under `whisper-small-7/1` to the current encoder."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from ser.array_types import Float32Array
from ser.encoders.whisper import HIDDEN_SIZE, WhisperEncoder
from ser.encoders.whisper_graph import Padding, build_whisper_graph
from ser.learning.fitting import compute_principal_axes, standardiser
from ser.models.embedding import pool_over_time
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Linear
from ser.models.voice_vectors import CONVERSION_FILE, PaddingConversion
from ser.runtime import serialization
from ser.runtime.parallel import parallel_map
from training.cache import cached
from training.data.clips import Clips, load_clips
from training.data.speech import extract_set_speech

_SETS = ("voices", "talk", "acted", "talk-anywhere")
_CLIPS_PER_SPEAKER = 4
_RANK = 160
_PENALTY = 1000
SPEAKER_GROUP_COLUMNS = PRETRAINED_LAYOUT.get_columns("speaker")


class UnpaddedWhisperEncoder(WhisperEncoder):
    """The `whisper-small-7/1` encoder, which ignores padding, up to the last layer that the speaker head reads."""

    file_name = "whisper-small-unpadded-int8.onnx"

    def build_graph(self, tensors: Mapping[str, Float32Array]) -> bytes:
        layer_count = max(layer for _, layer in PRETRAINED_LAYOUT.get_layers("speaker"))
        no_padding = Padding(np.zeros((layer_count, 0, HIDDEN_SIZE)), np.zeros(0, np.float32))
        return build_whisper_graph(tensors, no_padding, ())


@cached
def compute_embedding_pairs(data_directory: Path) -> tuple[Float32Array, Clips]:
    """Return the `whisper-small-7/1` embeddings and current `Clips` of a few natural clips per speaker."""
    clips = load_clips(data_directory, *_SETS)
    waveforms = [clip for name in _SETS for clip in extract_set_speech(data_directory, name)]
    table = clips.table[clips.has_speech & (clips.table.origin == "natural")].sample(frac=1, random_state=0)
    rows = table.groupby("speaker").head(_CLIPS_PER_SPEAKER).index.to_numpy()
    encoder = UnpaddedWhisperEncoder()

    def compute_old_embedding(row: int) -> Float32Array:
        layer_states = encoder.encode(waveforms[row].astype(np.float32))
        return np.concatenate(
            [
                pool_over_time(layer_states[layer])["mean"]
                for _, layer in PRETRAINED_LAYOUT.get_layers("speaker")
            ]
        )

    return np.array(list(parallel_map(compute_old_embedding, rows))), clips[rows]


def fit(old_embeddings: Float32Array, clips: Clips) -> PaddingConversion:
    inputs = standardiser(old_embeddings, np.arange(old_embeddings.shape[1], dtype=np.int32))
    # Scale by each column's standard deviation, as the speaker head does.
    differences = (clips.embeddings[:, SPEAKER_GROUP_COLUMNS] - old_embeddings) / inputs.scale
    z = inputs(old_embeddings)
    ridge = Ridge(_PENALTY).fit(z, differences)
    axes, _ = compute_principal_axes(z @ ridge.coef_.T, _RANK)
    down = Linear(inputs, (ridge.coef_.T @ axes).astype(np.float16), np.zeros(_RANK, np.float32))
    return PaddingConversion(
        down, (axes.T * inputs.scale).astype(np.float16), ridge.intercept_ * inputs.scale
    )


def write_conversion(data_directory: Path) -> None:
    CONVERSION_FILE.write_bytes(serialization.serialize(fit(*compute_embedding_pairs(data_directory))))
    print(f"Wrote {CONVERSION_FILE}")
