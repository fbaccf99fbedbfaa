"""Clip sets, with the embeddings that the product computes for them."""

from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from ser.audio.decode import SAMPLE_RATE
from ser.models.embedding import compute_embedding
from ser.models.pretrained import PRETRAINED_ENCODER_BUNDLE, PRETRAINED_ENCODERS, PRETRAINED_LAYOUT
from ser.runtime.parallel import parallel_map
from training.cache import cached
from training.data import sets
from training.data.speech import extract_set_speech


@dataclass(frozen=True)
class Clips:
    """A table of clips, with their float16 embeddings, which are zero for clips without speech."""

    table: pd.DataFrame
    embeddings: np.ndarray

    def __getitem__(self, rows: pd.Series | np.ndarray) -> Clips:
        rows = np.asarray(rows)
        return Clips(self.table.iloc[rows].reset_index(drop=True), self.embeddings[rows])

    def __len__(self) -> int:
        return len(self.table)

    @property
    def has_speech(self) -> np.ndarray:
        return self.table.speech_s.to_numpy() > 0

    @property
    def fingerprint(self) -> tuple[list[str], np.ndarray]:
        """The cache key. The table's `digest` column covers the embeddings."""
        return list(self.table), pd.util.hash_pandas_object(self.table).to_numpy()


def embed_speech(speech: np.ndarray) -> np.ndarray:
    """Return the float16 embedding of `speech`, or zeros if it is empty."""
    if not len(speech):
        return np.zeros(PRETRAINED_LAYOUT.size, np.float16)
    return compute_embedding(speech.astype(np.float32), PRETRAINED_ENCODER_BUNDLE).astype(np.float16)


@cached
def _embed_set(data_directory: Path, name: str, *_encoder_files: Path) -> tuple[np.ndarray, pd.DataFrame]:
    clips = extract_set_speech(data_directory, name)
    embeddings = list(
        tqdm(parallel_map(embed_speech, clips), f"{name}: embeddings", len(clips), mininterval=10)
    )
    metadata = {
        "speech_s": [len(clip) / SAMPLE_RATE for clip in clips],
        "digest": list(map(joblib.hash, embeddings)),
    }
    return np.array(embeddings), pd.DataFrame(metadata)


def load_clips(data_directory: Path, *names: str) -> Clips:
    """Load the sets `names`. The table is their concatenated plans, with a `speech_s` column."""
    encoder_files = [encoder.ensure_model_file() for encoder in PRETRAINED_ENCODERS]
    embeddings, metadata = zip(
        *(_embed_set(data_directory, name, *encoder_files) for name in names), strict=True
    )
    tables = [
        sets.build_plan(data_directory, name).join(set_metadata)
        for name, set_metadata in zip(names, metadata, strict=True)
    ]
    return Clips(pd.concat(tables, ignore_index=True), np.concatenate(embeddings))
