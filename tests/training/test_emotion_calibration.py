import numpy as np
import pandas as pd
import pytest

from ser.learning.fitting import fit_logit_scale
from ser.models.scorers import softmax
from training.recipes.emotion_calibration import HeldOutLogits, fit_grades


def make_held_out_logits(logits, labels):
    return HeldOutLogits(
        pd.DataFrame(index=range(len(labels))), np.float32(logits), labels, np.ones(len(labels))
    )


def sample_calibrated_logits(seed, count=20_000):
    """Return random logits, and labels sampled from their softmax probabilities."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 1.5, (count, 6))
    return logits, rng.multinomial(1, softmax(logits)).argmax(axis=1)


def test_logit_scale_corrects_overconfidence():
    logits, labels = sample_calibrated_logits(0)
    held_out_logits = make_held_out_logits(1.6 * logits, labels)
    assert fit_logit_scale(
        held_out_logits.masked_logits, held_out_logits.weighted_targets, (0.4, 8)
    ) == pytest.approx(1 / 1.6, rel=0.05)


def test_fit_grades_matches_stated_precision_and_limits_false_positives_on_read_speech():
    talk = sample_calibrated_logits(2, 2000)[0] + np.array([5, 0, 3, 0, 0, 0])
    fitted_grades = fit_grades(
        make_held_out_logits(*sample_calibrated_logits(0)),
        make_held_out_logits(talk, np.zeros(len(talk), int)),
        neutral=0,
    )
    logits, labels = sample_calibrated_logits(1)

    def is_above_threshold(grade, logits):
        return softmax(logits).max(axis=1) >= grade.thresholds[logits.argmax(axis=1)]

    is_ungraded = np.ones(len(labels), bool)
    for grade in fitted_grades:
        has_grade = is_ungraded & is_above_threshold(grade, logits)
        is_ungraded = is_ungraded & ~is_above_threshold(grade, logits)
        assert (logits.argmax(axis=1) == labels)[has_grade].mean() == pytest.approx(
            grade.reliability, abs=0.03
        )
    assert not is_ungraded.any()
    assert fitted_grades[0].reliability > 0.78
    is_predicted_sad = talk.argmax(axis=1) == 2
    assert is_predicted_sad.mean() > 0.1
    assert (is_above_threshold(fitted_grades[1], talk) & is_predicted_sad).mean() < 0.025
