import pytest

from training.metrics import compute_unweighted_accuracy


@pytest.mark.filterwarnings("error")
def test_unweighted_accuracy_averages_over_true_classes_only():
    labels = ["sad", "sad", "sad", "sad", "happy"]
    predictions = ["sad", "", "angry", "happy", "happy"]
    assert compute_unweighted_accuracy(labels, predictions) == pytest.approx((25 + 100) / 2)


def test_unweighted_accuracy_applies_sample_weights():
    labels = ["sad", "sad", "happy", "happy"]
    predictions = ["sad", "happy", "sad", "happy"]
    assert compute_unweighted_accuracy(labels, predictions, [0.75, 0.25, 0.5, 0.5]) == pytest.approx(
        (75 + 50) / 2
    )
