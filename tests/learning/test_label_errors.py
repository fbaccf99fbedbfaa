import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ser.learning import label_errors

COLUMNS = np.arange(200)


def make_embeddings(labels, speakers):
    rng = np.random.default_rng(0)
    class_means, speaker_means = rng.normal(size=(2, 20, len(COLUMNS)))
    return 0.5 * class_means[labels] + speaker_means[speakers] + rng.normal(size=(len(labels), len(COLUMNS)))


def predict_label_probabilities(embeddings, labels, speakers, duplicate_groups=(), logits=None):
    kernels = label_errors.compute_kernels(embeddings, COLUMNS, speakers, logits)
    probabilities = label_errors.predict_held_out(kernels, labels, duplicate_groups)
    return None if probabilities is None else probabilities[np.arange(len(labels)), labels]


def test_predict_held_out_is_not_convinced_by_copies_of_a_wrong_label():
    labels = np.arange(120) % 4
    speakers = np.arange(120) // 20
    embeddings = make_embeddings(labels, speakers)
    embeddings[1:3] = embeddings[0]
    labels[:3] = 1
    assert predict_label_probabilities(embeddings, labels, speakers)[0] > 0.5
    assert predict_label_probabilities(embeddings, labels, speakers, [np.arange(3)])[:3].max() < 0.1


def test_predict_held_out_checks_label_that_is_constant_for_each_speaker():
    speakers = np.arange(120) // 20
    labels = speakers % 2
    embeddings = make_embeddings(labels, speakers)
    labels[7] = 1
    assert np.flatnonzero(predict_label_probabilities(embeddings, labels, speakers) < 0.5).tolist() == [7]


def test_predict_held_out_returns_none_for_random_labels():
    speakers = np.arange(120) // 20
    labels = np.random.default_rng(1).binomial(1, 0.2, 120)
    assert predict_label_probabilities(make_embeddings(0 * labels, speakers), labels, speakers) is None


@settings(max_examples=10)
@given(st.integers(1, 9000), st.integers(1, 500))
def test_split_into_blocks_has_each_row_once_and_divides_few_speakers(row_count, speaker_count):
    speakers = np.arange(row_count) % speaker_count
    blocks = label_errors.split_into_blocks(speakers)
    assert np.array_equal(np.sort(np.concatenate(blocks)), np.arange(row_count))
    assert max(map(len, blocks)) <= 2000
    assert sum(len(set(speakers[block])) for block in blocks) < len(set(speakers)) + len(blocks)


def test_predict_held_out_rejects_label_that_only_copies_of_one_clip_have():
    labels = np.arange(120) % 4
    speakers = np.arange(120) // 20
    embeddings = make_embeddings(labels, speakers)
    embeddings[1] = embeddings[0]
    labels[:3] = [4, 4, 5]
    probabilities = predict_label_probabilities(embeddings, labels, speakers, [np.arange(2)])
    assert np.flatnonzero(probabilities < 0.01).tolist() == [0, 1, 2]


def test_predict_held_out_ranks_rare_confusion_above_usual_one():
    true_labels = np.arange(240) % 4
    speakers = np.arange(240) // 40
    labels = true_labels.copy()
    labels[[0, 4]] = [1, 2]
    # Classes 0 and 1 sound the same.
    probabilities = predict_label_probabilities(
        make_embeddings(true_labels.clip(1), speakers), labels, speakers
    )
    assert probabilities.argmin() == 4
    assert probabilities[4] < 0.001
    assert probabilities[0] > 0.1


def test_predict_held_out_learns_from_pretrained_logits_of_other_classes():
    labels = np.arange(240) % 2
    speakers = np.arange(240) // 40
    embeddings = make_embeddings(0 * labels, speakers)
    logits = 4 * np.eye(5)[labels + 2] + np.random.default_rng(1).normal(0, 0.5, (240, 5))
    labels[7] = 0
    assert predict_label_probabilities(embeddings, labels, speakers) is None
    assert predict_label_probabilities(embeddings, labels, speakers, logits=logits).argmin() == 7


def test_predict_held_out_learns_label_from_speaker_id():
    speakers = np.arange(120) // 10
    labels = speakers % 2
    embeddings = make_embeddings(0 * labels, 0 * speakers)
    labels[7] = 1
    assert np.flatnonzero(predict_label_probabilities(embeddings, labels, speakers) < 0.5).tolist() == [7]
