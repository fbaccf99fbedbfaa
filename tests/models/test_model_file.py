import pickle
from dataclasses import replace

import numpy as np
import pytest

from harness.stores import make_constant_adapter
from ser.errors import ModelError
from ser.learning.reference import load_reference
from ser.models.emotion_head import EMOTIONS
from ser.models.model_file import ModelFile, TaskAdapter
from ser.models.pretrained import load_pretrained_bundle
from ser.models.previous_emotion_head import PREVIOUS_HEAD_DIGEST, load_previous_head
from ser.models.scorers import Adapter, Linear, softmax

PRETRAINED = load_pretrained_bundle()
EMOTION_ADAPTER = make_constant_adapter("emotion", [0] * len(EMOTIONS) + [30], new_classes=("smug",))
ORIGIN_ADAPTER = make_constant_adapter("origin", [3])


def test_model_file_holds_only_adapters_and_round_trips():
    data = ModelFile((EMOTION_ADAPTER, ORIGIN_ADAPTER)).to_bytes()
    embeddings = load_reference().embeddings[:5]
    heads = ModelFile.from_bytes(data, PRETRAINED).apply_to(PRETRAINED, "v7").heads
    assert len(data) < 5000
    assert heads.version == "v7"
    assert heads.emotion.classes == (*EMOTIONS, "smug")
    assert heads.emotion.predict_probabilities(embeddings)[:, -1] == pytest.approx(1, abs=1e-3)
    expected = PRETRAINED.heads.detector(embeddings).synthetic + 3
    assert heads.detector(embeddings).synthetic == pytest.approx(expected, abs=1e-4)


def test_emotion_adapter_stays_valid_with_a_new_detector():
    detector = replace(PRETRAINED.heads.detector, error_rates=())
    release = replace(PRETRAINED, heads=replace(PRETRAINED.heads, detector=detector))
    model = ModelFile.from_bytes(ModelFile((EMOTION_ADAPTER, ORIGIN_ADAPTER)).to_bytes(), release)
    assert model.find_outdated_tasks(release) == ["origin"]
    heads = model.apply_to(release, "v7").heads
    assert heads.detector is detector
    assert heads.emotion.classes[-1] == "smug"


def test_new_embedding_version_outdates_every_adapter():
    model = ModelFile((EMOTION_ADAPTER, make_constant_adapter("valence", [1])))
    release = replace(
        PRETRAINED, layout=replace(PRETRAINED.layout, encoder_versions={"whisper-small": "next"})
    )
    assert model.find_outdated_tasks(release) == ["emotion", "valence"]
    assert model.apply_to(release, "v7") is release


def test_from_bytes_rejects_invalid_files():
    invalid_adapter_lists = (
        [replace(EMOTION_ADAPTER, new_classes=())],
        [replace(EMOTION_ADAPTER, task="smell")],
        [replace(ORIGIN_ADAPTER, new_classes=("smug",))],
        [ORIGIN_ADAPTER, ORIGIN_ADAPTER],
        [make_constant_adapter("origin", [1, 2])],
        [make_constant_adapter("origin", [np.nan])],
    )
    files = [b"", pickle.dumps([1]), ModelFile((ORIGIN_ADAPTER,)).to_bytes()[:-9]]
    for data in files + [ModelFile(tuple(adapters)).to_bytes() for adapters in invalid_adapter_lists]:
        with pytest.raises(ModelError, match="not an Earmark model"):
            ModelFile.from_bytes(data, PRETRAINED)


def test_adapter_of_the_previous_emotion_head_gives_its_old_probabilities_in_domain():
    pretrained = load_pretrained_bundle()
    embeddings = load_reference().embeddings[:20].astype(np.float32)
    inputs = pretrained.heads.emotion.logits.inputs
    rng = np.random.default_rng(0)
    # The last output is the in-domain weight, which the bias holds at 1.
    weights = np.pad(rng.normal(0, 0.01, (len(inputs.columns), len(EMOTIONS))), ((0, 0), (0, 1))).astype(
        np.float32
    )
    adapter = Adapter(Linear(inputs, weights, np.eye(len(EMOTIONS) + 1, dtype=np.float32)[-1]))
    model = ModelFile((TaskAdapter("emotion", f"whisper-small-10/2 {PREVIOUS_HEAD_DIGEST}", adapter),))
    expected = softmax(load_previous_head()(embeddings) + adapter(embeddings))
    assert model.find_outdated_tasks(pretrained) == []
    head = model.apply_to(pretrained, "old").heads.emotion
    assert head.predict_probabilities(embeddings) == pytest.approx(expected, abs=1e-4)
