"""The layout's groups, a second encoder behind `SpeechEncoder`, and the thresholds that a bundle carries."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest

from harness.voices import load_example_waveform
from ser.analysis import analyze_recording
from ser.audio.decode import Recording
from ser.encoders.interface import SpeechEncoder
from ser.learning.reference import load_reference
from ser.models.embedding import EMOTION_GROUPS, compute_embedding
from ser.models.layout import MEANS, EmbeddingLayout, EncoderLayers
from ser.models.pretrained import load_pretrained_bundle

PRETRAINED = load_pretrained_bundle()
HEADS = PRETRAINED.heads


@dataclass
class ConstantEncoder(SpeechEncoder):
    """Returns ones, and records the length of each waveform that it is given."""

    id: str
    layer_sizes: tuple[int, ...]
    frame_shift_s: float = 0.02
    waveform_lengths: list[int] = field(default_factory=list)

    def ensure_model_file(self):
        return Path()

    def encode(self, waveform):
        self.waveform_lengths.append(len(waveform))
        return [np.ones((5, layer_size), np.float32) for layer_size in self.layer_sizes]


@pytest.fixture
def two_encoder_bundle():
    encoders = ConstantEncoder("first", (2, 2)), ConstantEncoder("second", (3,))
    layout = EmbeddingLayout(
        encoder_versions={"first": "first/1", "second": "second/1"},
        layer_sizes={encoder.id: encoder.layer_sizes for encoder in encoders},
        pooled_layers=(EncoderLayers("first", [0, 1]), EncoderLayers("second", [0])),
        feature_sizes=PRETRAINED.layout.feature_sizes,
        groups={
            "emotion": (EncoderLayers("first", [1], MEANS),),
            "spoof": (EncoderLayers("second", [0]), "prosody"),
        },
    )
    return replace(PRETRAINED, encoders=encoders, layout=layout)


def test_get_columns_follows_the_order_of_encoders_layers_and_features(two_encoder_bundle):
    assert two_encoder_bundle.layout.get_columns("emotion").tolist() == [4, 5]
    assert two_encoder_bundle.layout.get_columns("spoof")[:8].tolist() == [8, 9, 10, 11, 12, 13, 14, 15]


def test_get_version_names_only_the_encoders_behind_the_group(two_encoder_bundle):
    assert two_encoder_bundle.layout.version == "first/1+second/1"
    assert two_encoder_bundle.layout.get_version("emotion") == "first/1"


def test_emotion_groups_need_whisper_alone():
    assert [encoder.id for encoder in PRETRAINED.get_encoders(EMOTION_GROUPS)] == ["whisper-small"]


def test_compute_embedding_runs_only_the_encoders_behind_the_groups(two_encoder_bundle):
    first, second = two_encoder_bundle.encoders
    embedding = compute_embedding(load_example_waveform(), two_encoder_bundle, ["emotion"])
    assert first.waveform_lengths == [len(load_example_waveform())]
    assert second.waveform_lengths == []
    assert np.flatnonzero(embedding).tolist() == [0, 1, 4, 5]
    assert len(embedding) == two_encoder_bundle.layout.size


def test_compute_embedding_runs_every_encoder_by_default(two_encoder_bundle):
    embedding = compute_embedding(load_example_waveform(), two_encoder_bundle)
    assert embedding[8:11] == pytest.approx(1)
    assert embedding[two_encoder_bundle.layout.select_columns("prosody")].any()
    assert len(embedding) == two_encoder_bundle.layout.size


@pytest.mark.parametrize(
    ("group", "compute_scores"),
    [
        ("emotion", HEADS.emotion.compute_logits),
        ("emotion", HEADS.emotion.pretrained_arousal),
        ("speech", HEADS.speech),
        ("speaker", HEADS.speaker.embed_speakers),
        ("voice_type", HEADS.voice_type),
        ("synthesis", HEADS.detector.model.synthesis),
        ("recording", HEADS.detector.model.network),
    ],
)
def test_head_reads_no_column_outside_its_group(group, compute_scores):
    embeddings = load_reference().embeddings[:3]
    columns = PRETRAINED.layout.get_columns(group)
    masked = np.zeros_like(embeddings)
    masked[:, columns] = embeddings[:, columns]
    assert compute_scores(masked) == pytest.approx(compute_scores(embeddings))


def test_emotion_groups_give_the_same_columns_as_a_full_pass():
    columns = np.concatenate([PRETRAINED.layout.get_columns(group) for group in EMOTION_GROUPS])
    partial_embedding = compute_embedding(load_example_waveform(), PRETRAINED, EMOTION_GROUPS)
    assert np.array_equal(
        partial_embedding[columns], compute_embedding(load_example_waveform(), PRETRAINED)[columns]
    )


def test_analyze_recording_uses_the_bundles_thresholds():
    recording = Recording("clip", (load_example_waveform(),))
    strict_bundle = replace(PRETRAINED, thresholds=replace(PRETRAINED.thresholds, min_verdict_speech_s=60))
    [default] = analyze_recording(recording, PRETRAINED)
    [strict] = analyze_recording(recording, strict_bundle)
    assert default.spoof.verdict == "natural"
    assert strict.spoof.verdict == "unsure"
    assert strict.base != default.base
