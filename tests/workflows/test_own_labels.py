"""Tests of training on custom emotion labels and questions in a store."""

import numpy as np
import pytest

from harness.crowds import open_study
from harness.stores import add_embeddings, add_studio_corpus, make_synthetic_embeddings
from ser.analysis.verdicts import answer_question
from ser.learning.labels import parse_column_labels
from ser.learning.reference import load_reference
from ser.models.thresholds import DecisionThresholds
from ser.workflows.labels.results import load_study_results
from ser.workflows.library.browsing import set_metadata_column
from ser.workflows.library.corpora import delete_clips, rename_corpus
from ser.workflows.models import versions
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.retraining import schedule
from ser.workflows.retraining.label_settings import (
    find_uncertain_clips,
    read_label_settings,
    save_label_settings,
)
from ser.workflows.retraining.retrain import retrain
from ser.workflows.studies import items

CUSTOM_EMOTIONS = {"happy": "amused", "sad": "resigned", "angry": "cross", "fearful": "uneasy"}
FLUENCY = {"happy": "5", "sad": "1", "angry": "4", "fearful": "2,5"}


def make_unseen_embeddings():
    return make_synthetic_embeddings(list(CUSTOM_EMOTIONS), ["stranger"] * 4, seed=99)


def predict_emotions():
    head = load_active_bundle().heads.emotion
    return [
        head.classes[class_index]
        for class_index in head.compute_logits(make_unseen_embeddings()).argmax(axis=1)
    ]


def predict_answers(embedding):
    heads = load_active_bundle().heads
    logits = heads.emotion.logits(embedding[None])
    return {
        head.name: answer_question(head, DecisionThresholds(), embedding[None], logits, np.ones(1))
        for head in heads.questions
    }


@pytest.mark.slow
def test_retrain_learns_custom_emotions_and_maps_one_to_a_standard_label():
    add_studio_corpus(emotion=lambda emotions: [CUSTOM_EMOTIONS[emotion] for emotion in emotions])
    assert "is now in use" in retrain()
    assert predict_emotions() == list(CUSTOM_EMOTIONS.values())
    save_label_settings({"cross": "angry"}, [])
    assert schedule.get_retraining_status().new_labels == 18
    assert read_label_settings().synonyms == {
        "amused": None,
        "cross": "angry",
        "resigned": None,
        "uneasy": None,
    }
    assert "is now in use" in retrain()
    assert predict_emotions() == ["amused", "resigned", "angry", "uneasy"]


@pytest.mark.usefixtures("database_backend")
@pytest.mark.slow
def test_columns_become_questions_that_abstain_out_of_domain_and_can_be_disabled():
    rng = np.random.default_rng(0)

    def make_extra_columns(emotions):
        return [
            {
                "Tired": "Yes" if emotion == "sad" else "no",
                "fluency": FLUENCY[emotion],
                "coin": str(rng.integers(2)),
                "note": emotion,
            }
            for emotion in emotions
        ]

    add_studio_corpus(emotion=lambda emotions: [None] * len(emotions), extra=make_extra_columns)
    assert schedule.get_retraining_status().new_labels == 72
    assert len(find_uncertain_clips(10)) == 10
    assert "coin is unchanged" in retrain()
    happy, sad, *_ = map(predict_answers, make_unseen_embeddings())
    assert happy.keys() == {"tired", "fluency"}
    assert happy["tired"].label == "no"
    assert sad["tired"].label == "yes"
    assert 1 <= sad["fluency"].value < 2.5 < 3.5 < happy["fluency"].value <= 5
    assert sad["tired"].tested.score > 90
    assert sad["tired"].tested.held_out == "speakers"
    out_of_domain_labels = [
        predict_answers(embedding)["tired"].label for embedding in load_reference().embeddings[::20]
    ]
    assert out_of_domain_labels.count("unsure") > 0.97 * len(out_of_domain_labels)

    save_label_settings({}, ["tired"])
    assert predict_answers(make_unseen_embeddings()[0]).keys() == {"fluency"}
    assert read_label_settings().questions == {"coin": True, "fluency": True, "tired": False}


def test_column_labels_detects_scales_and_ignores_metadata_columns():
    cells = [
        {
            "Accent": " North",
            "level": str(index % 3),
            "flag": str(index % 2),
            "start_s": str(index),
            "Clip ID": "a",
        }
        for index in range(9)
    ]
    assert parse_column_labels(enumerate(cells)).keys() == {"choice:accent", "scale:level", "choice:flag"}


@pytest.mark.usefixtures("database_backend")
def test_new_label_count_includes_corrections_and_ignores_deletions():
    clip_ids = add_studio_corpus()
    unused_ids = add_embeddings(
        make_synthetic_embeddings(["sad"] * 5, ["x"] * 5, seed=3), emotion=["sad"] * 5
    )
    retrain()
    rename_corpus("studio", "other")
    delete_clips(unused_ids)
    assert schedule.get_retraining_status().new_labels == 0
    set_metadata_column(clip_ids[:3], "emotion", "sad")
    set_metadata_column(clip_ids[3:6], "emotion", "happy")
    add_embeddings(make_synthetic_embeddings(["sad"], ["y"], seed=4), emotion=["sad"])
    assert schedule.get_retraining_status().new_labels == 4


@pytest.mark.usefixtures("database_backend")
def test_new_label_count_includes_adjudications():
    study = open_study(2, emotion=None)
    item_id = int(load_study_results(study).items.index[0])
    items.set_ruling(item_id, "emotion", "sad")
    assert schedule.get_retraining_status().new_labels == 1
    items.set_ruling(item_id, "emotion", None)
    assert schedule.get_retraining_status().new_labels == 0


def test_roll_back_is_reported_and_idempotent():
    add_studio_corpus()
    retrain()
    versions.activate_version(versions.upload_version(versions.download_version("v1")).name)
    assert [versions.roll_back_version("v2") for _ in range(2)] == ["v1", "v1"]
    assert schedule.get_retraining_status().outcome == "Rolled back from v2 to v1."
