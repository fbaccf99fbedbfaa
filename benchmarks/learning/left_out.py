"""Pretrained models with one corpus held out, and an empty store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.predictions import fit_head_without
from ser.learning import reference
from ser.models import pretrained
from ser.models.heads import Heads
from ser.runtime import serialization
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.store.transactions import get_database
from training.data.clips import Clips, load_clips
from training.metrics import compute_unweighted_accuracy
from training.recipes import emotion

# This prefix turns an emotion into a label that the pretrained head does not have.
CUSTOM_LABEL_PREFIX = "own "


@dataclass(frozen=True)
class Split:
    pool: Clips  # two thirds of the corpus's speakers, in random order
    unseen: Clips  # its other speakers
    others: Clips  # the other corpora


@cache
def load_acted_clips(shared: Path) -> Clips:
    clips = load_clips(shared, "acted")
    clips = clips[clips.table.emotion != ""]
    clips.table["emotion"] = clips.table.emotion.replace({"calm": "neutral"})
    return clips


def split_corpus(shared: Path, corpus: str, seed: int) -> Split:
    clips = load_acted_clips(shared)
    rng = np.random.default_rng(seed)
    in_corpus = clips.table.corpus == corpus
    speakers = rng.permutation(sorted(set(clips.table.speaker[in_corpus])))
    in_pool = clips.table.speaker.isin(speakers[: len(speakers) * 2 // 3])
    return Split(
        clips[rng.permutation(np.flatnonzero(in_pool & clips.has_speech))],
        clips[in_corpus & ~in_pool],
        clips[~in_corpus],
    )


def compute_accuracy(clips: Clips, heads: Heads | None = None) -> float:
    """Return the unweighted accuracy of `heads` (default: the active heads), averaged over corpora.

    A clip without speech counts as an error.
    """
    head = (heads or load_active_bundle().heads).emotion
    predictions = np.array([name.removeprefix(CUSTOM_LABEL_PREFIX) for name in head.classes])[
        head.compute_logits(clips.embeddings).argmax(axis=1)
    ]
    table = clips.table.assign(guess=np.where(clips.has_speech, predictions, ""))
    return float(
        np.mean(
            [compute_unweighted_accuracy(rows.emotion, rows.guess) for _, rows in table.groupby("corpus")]
        )
    )


@contextmanager
def use_empty_store() -> Iterator[None]:
    with TemporaryDirectory() as home, patch.dict(os.environ, EARMARK_HOME=home, EARMARK_DATABASE_URL=""):
        yield
        get_database().engine.dispose()


@cache
def _load_training_clips(shared: Path) -> Clips:
    return emotion.load_training_clips(shared)


@contextmanager
def use_pretrained_without(shared: Path, corpus: str) -> Iterator[None]:
    """Remove `corpus` from the pretrained emotion head and the reference embeddings within the context."""
    head = fit_head_without(_load_training_clips(shared), corpus)
    full_reference = reference.load_reference()
    with TemporaryDirectory() as directory:
        heads_path = Path(directory, "shipped.safetensors")
        reference_path = Path(directory, "reference.npz")
        heads_path.write_bytes(
            serialization.serialize(replace(pretrained.load_pretrained_bundle().heads, emotion=head))
        )
        full_reference[full_reference.corpus != corpus].save(reference_path)
        with (
            patch.object(pretrained, "HEADS_FILE", heads_path),
            patch.object(reference, "REFERENCE_FILE", reference_path),
        ):
            _clear_model_caches()
            try:
                yield
            finally:
                _clear_model_caches()


def _clear_model_caches() -> None:
    pretrained.load_pretrained_bundle.cache_clear()
    reference.load_reference.cache_clear()
