from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from harness.stores import make_constant_adapter
from ser.learning import acceptance_checks
from ser.learning.fitting import fit_ridge
from ser.learning.reference import load_reference
from ser.learning.speakers import assign_folds, group_by_speaker
from ser.learning.tasks import TaskPredictions
from ser.learning.training_set import TrainingSet
from ser.models.pretrained import load_pretrained_bundle
from ser.models.scorers import l2_normalize


def make_predictions(answers):
    return TaskPredictions(np.eye(2)[answers], np.zeros(len(answers)), np.array(answers))


def test_fit_ridge_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 8))
    y = rng.normal(size=(50, 2))
    weights = rng.random(50)
    expected = Ridge(0.7, fit_intercept=False).fit(x, y, weights)
    assert fit_ridge(x, y, weights, 0.7) == pytest.approx(expected.coef_.T, abs=1e-5)


@given(
    st.lists(st.sampled_from(["a", "A", "b", "c", "d", "e", "f", "g"]), min_size=2, max_size=40), st.data()
)
def test_assign_folds_keeps_speakers_and_duplicates_together(speakers, data):
    fingerprints = np.random.default_rng(0).normal(size=(len(speakers), 256))
    duplicate_index = data.draw(st.integers(1, len(speakers) - 1))
    fingerprints[duplicate_index] = fingerprints[0] + 0.1 * fingerprints[duplicate_index]
    groups = group_by_speaker(speakers, fingerprints, None, 0)
    folds = assign_folds(groups)
    names = np.char.lower(speakers)
    assert all(len(set(folds[names == name])) == 1 for name in names)
    assert folds[duplicate_index] == folds[0]
    assert len(set(groups)) == len(set(names)) - (names[duplicate_index] != names[0])


def test_group_by_speaker_finds_duplicates_in_a_large_store():
    rng = np.random.default_rng(0)
    originals = rng.standard_normal((3000, 128), np.float32)
    fingerprints = np.vstack([originals, originals + 0.2 * rng.standard_normal(originals.shape, np.float32)])
    groups = group_by_speaker([str(number) for number in range(6000)], fingerprints, None, 0)
    assert np.array_equal(groups[:3000], groups[3000:])
    assert len(set(groups)) == 3000


@pytest.mark.parametrize("clip_count", [40, 2000])
def test_group_by_speaker_clusters_unnamed_clips_by_embedding(clip_count):
    rng = np.random.default_rng(0)
    speaker_indices = np.arange(clip_count) * 4 // clip_count
    speaker_embeddings = l2_normalize(
        rng.normal(size=(4, 64))[speaker_indices] + 0.5 * rng.normal(size=(clip_count, 64))
    )
    groups = group_by_speaker(
        ["ann"] + [None] * (clip_count - 1), rng.normal(size=(clip_count, 256)), speaker_embeddings, 0.5
    )
    assert np.array_equal(groups, speaker_indices)


def test_check_improvement_rejects_only_an_uncertain_gain():
    labels = np.arange(120) % 2
    groups = np.arange(120) // 30
    examples = TrainingSet("emotion", ("a", "b"), np.arange(120), np.eye(2)[labels], np.ones(120), labels)

    def make_correct_on(rows):
        return make_predictions(np.where(rows, labels, 1 - labels))

    before = make_correct_on(groups == 0)
    assert "as well be a loss" in acceptance_checks.check_improvement(
        examples, groups, before, make_correct_on((groups > 0) & (np.arange(120) < 66))
    )
    assert acceptance_checks.check_improvement(examples, groups, before, make_correct_on(groups < 2)) is None


def test_check_held_out_regression_rejects_one_more_false_positive():
    labels = np.arange(120) % 2
    examples = TrainingSet(
        "origin", ("natural", "synthetic"), np.arange(120), np.eye(2)[labels], np.ones(120), labels
    )
    assert "rise from 0 to 1" in acceptance_checks.check_held_out_regression(
        examples, make_predictions(0 * labels), make_predictions([1, *labels[1:]])
    )
    assert (
        acceptance_checks.check_held_out_regression(
            examples, make_predictions(0 * labels), make_predictions(labels)
        )
        is None
    )


@pytest.mark.parametrize(
    ("name", "delta", "reason"),
    [
        ("emotion", [9] + [0] * 7, "It loses"),
        ("valence", [1], "It loses"),
        ("origin", [30], "False alarms"),
        ("replay", [30], "False alarms"),
        ("disguise", [30], "False alarms"),
    ],
)
def test_check_reference_regression_detects_forgetting_and_false_positives(name, delta, reason):
    heads = load_pretrained_bundle().heads
    reference = load_reference()
    assert acceptance_checks.check_reference_regression(name, reference, heads, heads, replace(heads)) is None
    candidate = make_constant_adapter(name, delta).apply_to(heads)
    assert reason in acceptance_checks.check_reference_regression(name, reference, heads, heads, candidate)
