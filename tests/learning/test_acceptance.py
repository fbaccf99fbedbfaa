"""Acceptance of a store whose clips come from one of the reference's corpora, and of swapped labels."""

from dataclasses import replace

import numpy as np
import pytest

from harness.stores import add_embeddings, add_studio_corpus, make_constant_adapter, make_synthetic_embeddings
from ser.learning import acceptance_checks
from ser.learning.reference import load_reference
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.retraining import candidates
from ser.workflows.retraining.retrain import retrain

pytestmark = pytest.mark.slow
CUSTOM_LABELS = {"happy": "amused", "sad": "resigned", "angry": "cross"}


def add_reference_corpus(monkeypatch, labels):
    """Store 120 noisy copies of training rows with the emotions in `labels`, as clips of one reference corpus.

    A channel offset is added to them and to the test rows of that corpus, so that the two are of one domain.
    """
    reference = load_reference()
    rng = np.random.default_rng(0)
    deviation = reference.embeddings.std(axis=0)
    offset = deviation * rng.normal(size=len(deviation))
    in_corpus = reference.held_out & (reference.corpus == "nemo")
    embeddings = (reference.embeddings + in_corpus[:, None] * offset).astype(np.float32)
    monkeypatch.setattr(candidates, "load_reference", lambda: replace(reference, embeddings=embeddings))
    sources = [np.flatnonzero(~reference.held_out & (reference.emotion == emotion)) for emotion in labels]
    rows = np.concatenate([rng.choice(indices, 120 // len(labels)) for indices in sources])
    add_embeddings(
        reference.embeddings[rows] + offset + 0.7 * deviation * rng.normal(size=(len(rows), len(deviation))),
        emotion=[labels[emotion] for emotion in reference.emotion[rows]],
        speaker=[f"speaker-{row % 8}" for row in rows],
    )


def test_retrain_accepts_custom_labels_on_a_reference_corpus(monkeypatch):
    add_reference_corpus(monkeypatch, CUSTOM_LABELS)
    assert "is now in use" in retrain()


def test_retrain_reevaluates_labels_that_earlier_checks_rejected(monkeypatch):
    add_studio_corpus()
    with monkeypatch.context() as patch:
        patch.setattr(candidates, "CHECKS_VERSION", 1)
        patch.setattr(acceptance_checks, "MAX_FORGETTING_POINTS", -100)
        assert "kept but not in use" in retrain()
    assert "Version v2 is now in use" in retrain()


def test_retrain_skips_labels_that_the_current_checks_rejected():
    add_studio_corpus(emotion=lambda emotions: emotions[::-1])
    assert "kept but not in use" in retrain()
    assert "No label has changed" in retrain()


def test_retrain_rejects_swapped_labels_on_a_reference_corpus(monkeypatch):
    add_reference_corpus(monkeypatch, {"happy": "happy", "sad": "angry", "angry": "sad"})
    assert "“angry” and “sad” seem to be swapped" in retrain()
    assert load_active_bundle() is load_pretrained_bundle()


@pytest.mark.parametrize(
    "replacements",
    [
        {"sad": "angry", "angry": "sad"},
        {"happy": "sad", "sad": "angry", "angry": "fearful", "fearful": "happy"},
    ],
    ids=["swapped", "rotated"],
)
def test_retrain_rejects_permuted_labels_on_an_out_of_distribution_corpus(replacements):
    add_studio_corpus(emotion=lambda emotions: [replacements.get(emotion, emotion) for emotion in emotions])
    assert "seem to be swapped" in retrain()
    assert load_active_bundle() is load_pretrained_bundle()


def test_retrain_accepts_two_mislabelled_clips_of_rare_emotions():
    add_studio_corpus(("happy", "fearful"), takes=6)
    add_embeddings(
        make_synthetic_embeddings(["sad", "angry"], ["a", "b"]), emotion=["angry", "sad"], speaker=["a", "b"]
    )
    assert "is now in use" in retrain()


def test_exclude_in_domain_corpora_keeps_all_rows_for_a_global_adapter():
    heads = load_pretrained_bundle().heads
    candidate = make_constant_adapter("emotion", [9] + [0] * 7).apply_to(heads)
    reference = acceptance_checks.exclude_in_domain_corpora(load_reference(), candidate.emotion)
    assert "It loses" in acceptance_checks.check_reference_regression(
        "emotion", reference, heads, heads, candidate
    )
