"""Pins the values of each embedding version. If a test fails, follow the procedure in docs/contributing.md."""

from unittest.mock import patch

import numpy as np
import pytest

from harness.voices import load_example_waveform
from ser import examples
from ser.audio.decode import Recording
from ser.audio.speech_windows import SpeechWindow
from ser.learning.reference import load_reference
from ser.models.clip_embedding import compute_clip_embedding
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.models.voice_vectors import VOICE_VERSION, pack, unpack

# Processors round int8 arithmetic differently, so each block of the embedding is pinned by four random projections.
PINNED = {
    "whisper-small-10/2+w2v-bert-4/1": [
        [-1.429, -0.996, 0.441, 0.111], [-0.681, -1.154, -0.229, 0.462], [-0.758, -1.137, -0.115, 0.510],
        [-0.707, -1.107, -0.058, 0.433], [-0.745, -1.272, -0.032, 0.409], [-0.784, -1.076, -0.121, 0.205],
        [-0.768, -1.092, -0.148, 0.229], [-0.530, -0.991, -0.055, 0.343], [-0.614, -1.151, -0.107, 0.297],
        [-0.451, -1.058, -0.478, 0.069], [-0.497, -1.093, -0.304, -0.171], [0.194, -0.799, -0.801, 0.414],
        [0.265, -1.523, -0.902, 0.305], [0.406, -1.292, -1.084, 0.345], [0.482, -1.247, -1.063, 0.788],
        [-1.008, -0.036, -0.491, 0.710], [-1.466, -0.054, -1.677, 1.418],
        [1.524, 2.025, -5.827, 1.751], [-1.624, -0.083, -1.547, 5.493], [-2.535, -4.269, 2.140, -5.902],
    ],
    "whisper-small-5/2": [-1.218, 0.180, -0.950, 0.068],
}  # fmt: skip


def project_columns(embedding, columns):
    """Return four fixed random projections of `columns`, scaled to the magnitude of a typical value."""
    values = embedding[columns]
    return np.random.RandomState(0).standard_normal((4, len(values))) @ values / len(values) ** 0.5


def compute_pinned_values(embedding):
    blocks = {}
    for block, columns in PRETRAINED_LAYOUT.column_ranges.items():
        # A layer's statistics are pinned together.
        blocks.setdefault(block if isinstance(block, str) else block[:2], []).extend(columns)
    return {
        PRETRAINED_LAYOUT.version: np.array(
            [project_columns(embedding, columns) for columns in blocks.values()]
        ),
        VOICE_VERSION: project_columns(embedding, PRETRAINED_LAYOUT.get_columns("speaker")),
    }


@pytest.fixture(scope="module")
def embedding():
    """A clip embedding from windows of equal length, since window boundaries are not part of an embedding version."""
    with patch.object(SpeechWindow, "_find_quietest_time", lambda _, centre_s: centre_s):
        return compute_clip_embedding(
            Recording("a", (load_example_waveform(examples.LONG),)), load_pretrained_bundle()
        )


def test_embedding_matches_the_values_pinned_for_its_version(embedding):
    for version, values in compute_pinned_values(embedding).items():
        assert values == pytest.approx(np.array(PINNED[version]), abs=0.03)


def test_pretrained_files_match_the_embedding_layout(embedding):
    assert load_pretrained_bundle().heads.embedding_version == PRETRAINED_LAYOUT.version
    assert load_reference().embeddings.shape[1] == len(embedding) == PRETRAINED_LAYOUT.size


def test_pack_preserves_the_speaker_embedding(embedding):
    expected, unpacked = load_pretrained_bundle().heads.speaker.embed_speakers(
        np.array([embedding, unpack(pack(embedding, PRETRAINED_LAYOUT), VOICE_VERSION, PRETRAINED_LAYOUT)])
    )
    assert unpacked == pytest.approx(expected, abs=2e-3)
