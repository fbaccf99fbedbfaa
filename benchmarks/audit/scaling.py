"""The CPU time and the memory of an audit of 20,000 stored clips, relative to 2,000.

Fingerprints are cached beforehand. Computing them takes a constant time a clip, which would hide faster growth.
"""

import multiprocessing
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import batched, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.signal import resample_poly

from benchmarks.report import Figure
from db import clips
from harness.stores import add_embeddings
from ser.array_types import Embedding, Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.experiments.preprocessing import Preprocessing
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.audit.measurements import MeasuredCorpus
from ser.workflows.audit.stored import audit_stored_corpus
from ser.workflows.library.duplicates import FINGERPRINT_VIEW
from ser.workflows.library.feature_cache import save_features, to_audio_file
from ser.workflows.store.transactions import read_transaction

_CLIP_COUNTS = (2000, 20_000)
_BATCH_SIZE = 500
_EXCERPT_LENGTH = 2 * SAMPLE_RATE
# A clip at another speed has another fingerprint. Each of these numerators gives one speed.
_SPEED_DENOMINATOR = 16
_SPEED_NUMERATORS = range(12, 22)
_CORPUS = "filler"


class _Source(NamedTuple):
    waveform: Waveform
    embedding: Embedding
    labels: Mapping[str, str]


def measure_growth(corpora: Mapping[Path, MeasuredCorpus]) -> Iterator[Figure]:
    """Fill a store with the middle 2 s of real clips at ten speeds, and their embeddings with noise added."""
    sources = []
    for directory, corpus in corpora.items():
        for index in corpus.encoded_indices:
            waveform = decode(directory / corpus.clips[index].name).channels[0]
            start = max(len(waveform) - _EXCERPT_LENGTH, 0) // 2
            [embedding] = corpus.read_embeddings([index])
            sources.append(
                _Source(waveform[start : start + _EXCERPT_LENGTH], embedding, corpus.clips[index].labels)
            )
    rng = np.random.default_rng(0)
    noise_scale = 0.3 * np.std([source.embedding for source in sources[::10]], axis=0, dtype=np.float32)
    variants = list(product(sources, _SPEED_NUMERATORS))
    measurements = []
    with TemporaryDirectory() as home, patch.dict(os.environ, EARMARK_HOME=home, EARMARK_DATABASE_URL=""):
        for added_indices in np.split(rng.permutation(len(variants)), _CLIP_COUNTS)[:-1]:
            for batch in batched(added_indices, _BATCH_SIZE, strict=False):
                noise = noise_scale * rng.standard_normal((len(batch), len(noise_scale)), np.float32)
                _store_variants([variants[index] for index in batch], noise)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
                measurements.append(executor.submit(_measure_audit).result())
    for title, small, large in zip(("CPU seconds", "peak memory in MB"), *measurements, strict=True):
        yield Figure(
            f"{title}: {large:,.1f} for 20,000 stored clips, over {small:,.1f} for 2,000",
            large / small,
            "×",
            floor=15,
            target=10,
            lower_is_better=True,
        )


def _store_variants(variants: Sequence[tuple[_Source, int]], noise: Embedding) -> None:
    """Store a clip for each source and speed numerator, with its embedding plus a row of `noise`."""
    clip_ids = add_embeddings(
        noise + [source.embedding for source, _ in variants],
        _CORPUS,
        speaker=[f"{source.labels['speaker']} {numerator}" for source, numerator in variants],
        emotion=[source.labels["emotion"] for source, _ in variants],
    )
    with read_transaction() as session:
        files = {clip.id: to_audio_file(clip) for clip in clips.iter_clips(session, clip_ids)}
    features = []
    for clip_id, (source, numerator) in zip(clip_ids, variants, strict=True):
        waveform = resample_poly(source.waveform, _SPEED_DENOMINATOR, numerator)
        features.append((files[clip_id], {FINGERPRINT_VIEW: FINGERPRINT_VIEW.extract(waveform)}))
    save_features(features, Preprocessing())


def _measure_audit() -> tuple[float, float]:
    """Return the CPU seconds of an audit, without loading the models, and the peak resident memory in MB."""
    load_pretrained_bundle()
    start_s = time.process_time()
    audit_stored_corpus(_CORPUS)
    duration_s = time.process_time() - start_s
    # `getrusage` would include the peak of the parent process.
    peak_kb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return duration_s, peak_kb / 1000
