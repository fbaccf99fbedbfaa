import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from streamlit.testing.v1 import AppTest

import ser
from harness.stores import add_studio_corpus, make_constant_adapter
from harness.voices import make_silence
from ser.audio.encode import to_wav
from ser.corpora.sources import open_corpus_files
from ser.models.model_file import ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.models.question_head import EvaluationRecord
from ser.workflows.evaluation.heads import list_scored_heads
from ser.workflows.evaluation.metrics import score_head
from ser.workflows.evaluation.stored import read_labelled_clips, read_training_data
from ser.workflows.evaluation.training_overlap import describe_training_overlap
from ser.workflows.library.importing import add_corpus
from ser.workflows.models.versions import activate_version, get_active_version, upload_version
from ser.workflows.retraining.retrain import retrain


@pytest.fixture
def small_corpus(corpus, tmp_path):
    directory = tmp_path / "mine"
    directory.mkdir()
    rows = ["file,speaker,emotion,origin,Room"]
    for index, emotion in enumerate(["happy", "sad", "sad", "sad"]):
        shutil.copy(corpus / f"audio/{emotion}-{index}.wav", directory / f"{index}.wav")
        rows.append(
            f"{index}.wav,voice-{index % 2},{emotion},{'tts' if index else 'natural'},{'ab'[index // 2]}"
        )
    (directory / "labels.csv").write_text("\n".join(rows) + "\n")
    return directory


@pytest.fixture
def sad_model():
    """Return a model that answers "sad" for every clip, and records a corpus called "mine" as its training data."""
    adapter = make_constant_adapter("emotion", [0, 0, 50, 0, 0, 0, 0, 0])
    return ModelFile((replace(adapter, test_records=(EvaluationRecord(("mine",), 40, 4, "speakers", 90),)),))


def get_head(name):
    return next(head for head in list_scored_heads(load_pretrained_bundle().heads) if head.name == name)


def score_rows(head_name, **columns):
    table = pd.DataFrame(
        {"file": "a.wav", "clip_id": None, "speaker": "", "score": 0.5, "is_unsure": False} | columns
    )
    return score_head(get_head(head_name), table, {}, "")


def test_evaluate_command_scores_labels_of_analyze_without_creating_store(small_corpus, earmark, home):
    voices = list(map(json.loads, earmark("analyze", small_corpus, "--format", "json").stdout.splitlines()))
    result = json.loads(earmark("evaluate", small_corpus, "--format", "json").stdout)
    labels = ["happy", "sad", "sad", "sad"]
    predictions = [voice["emotion"]["label"] for voice in voices]
    expected = recall_score(labels, predictions, labels=["happy", "sad"], average="macro")
    assert result["emotion"]["unweighted_accuracy"] == pytest.approx(expected)
    assert {(mistake["file"], mistake["prediction"]) for mistake in result["emotion"]["mistakes"]} == {
        (Path(voice["file"]).name, prediction)
        for voice, label, prediction in zip(voices, labels, predictions, strict=True)
        if label != prediction
    }
    assert result["spoof"]["unsure_share"] == np.mean(
        [voice["spoof"]["verdict"] == "unsure" for voice in voices]
    )
    assert result["emotion"]["training_overlap"] == ""
    assert not {"replay", "disguise", "voice"} & result.keys()
    assert not home.exists()


def test_evaluate_scores_model_file_by_column(small_corpus, sad_model, earmark, tmp_path):
    scores = ser.evaluate(small_corpus, model=sad_model, by="room").emotion
    assert scores.unweighted_accuracy == 0.5
    assert scores.accuracy == 0.75
    assert scores.confusion == {"happy": {"happy": 0, "sad": 1}, "sad": {"happy": 0, "sad": 3}}
    assert {room: group.score for room, group in scores.by["room"].items()} == {"a": 0.5, "b": 1}
    sad_model.save(tmp_path / "sad.safetensors")
    output = earmark("evaluate", small_corpus, "--model", tmp_path / "sad.safetensors").stdout
    assert "learnt from a corpus of the same name, mine" in output
    assert "happy, predicted sad: 0.wav" in output


def test_evaluate_counts_unreadable_clips_and_unknown_classes(small_corpus, sad_model):
    (small_corpus / "1.wav").write_bytes(to_wav(make_silence(1)))
    table = small_corpus / "labels.csv"
    table.write_text(table.read_text().replace("happy", "calm"))
    messages = []
    result = ser.evaluate(small_corpus, model=sad_model, learn=["emotion"], report=messages.append)
    assert result.clips == 3
    assert result.spoof is None
    assert result.emotion.recalls["calm"].score == 0
    assert [message.split()[0] for message in messages] == ["1.wav"]
    assert "cannot be analyzed: 1 of 4 clips" in result.notes[0]
    assert "no class calm" in result.notes[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["city"]}, "no column city. They have: emotion, origin, room"),
        ({"learn": ["room"]}, "label to score"),
    ],
)
def test_evaluate_rejects_columns_that_it_cannot_use(small_corpus, options, message):
    with pytest.raises(ser.EarmarkError, match=message):
        ser.evaluate(small_corpus, **options)


def test_score_head_separates_detector_errors_from_unsure_verdicts():
    scores = score_rows(
        "spoof",
        label=["natural"] * 4 + ["synthetic"] * 4,
        prediction=[
            "natural",
            "natural",
            "unsure",
            "synthetic",
            "natural",
            "unsure",
            "synthetic",
            "synthetic",
        ],
        score=[0.05, 0.05, 0.45, 0.85, 0.15, 0.55, 0.95, 0.95],
        is_unsure=[False, False, True, False, False, True, False, False],
    )
    assert scores.unweighted_accuracy == 0.5
    assert scores.unsure_share == 0.25
    assert scores.accuracy_when_sure == pytest.approx(4 / 6)
    assert scores.detection.false_positive_rate == 0.25
    assert scores.detection.false_negative_rate == 0.25
    assert scores.detection.equal_error_rate == pytest.approx(0.25)
    assert (0.25, 0.25) in scores.detection.det
    assert scores.calibration_error == pytest.approx((2 * 0.45 + 2 * 0.85 + 4 * 0.05) / 8)


def test_score_head_resamples_speakers_and_not_clips():
    columns = {"label": ["sad"] * 100, "prediction": ["sad"] * 50 + ["happy"] * 50}
    assert score_rows("emotion", **columns, speaker=["ann"] * 50 + ["bob"] * 50).accuracy_interval == (0, 1)
    assert score_rows("emotion", **columns).accuracy_interval == pytest.approx((0.4, 0.6), abs=0.02)
    assert score_rows("emotion", **columns, speaker=["ann"] * 100).accuracy_interval is None


def test_score_head_correlates_scale_by_rank():
    scores = score_rows(
        "arousal", label=[1.0, 2, 3, 7], prediction=[0.9, -0.5, 0.1, 0.2], speaker=["ann"] * 4
    )
    assert scores.correlation == pytest.approx(-0.2)
    assert [mistake.label for mistake in scores.mistakes] == ["1.0"]


@pytest.mark.parametrize(
    ("corpus_name", "file", "expected"),
    [
        ("copy", "wav/03a01Fa.wav", "EmoDB"),
        ("copy", "clips/common_voice_de_17298952.mp3", "Common Voice"),
        ("copy", "EB0_anger_10.wav", "nEMO"),
        ("EYASE.zip", "1.wav", "EYASE"),
        ("my CREMA-D subset", "1.wav", "CREMA-D"),
        ("nemo-manifests", "1.wav", None),
        ("besd", "1.wav", None),
        ("mine", "1.wav", None),
    ],
)
def test_training_overlap_recognizes_corpora_of_shipped_weights(corpus_name, file, expected):
    text = describe_training_overlap(
        get_head("emotion"), read_training_data("shipped"), corpus_name, [file], [""], []
    )
    assert f"shipped weights have learnt from {expected}," in text if expected else text == ""


@pytest.mark.slow
def test_training_overlap_recognizes_stored_clips_and_speakers_under_another_corpus_name():
    add_studio_corpus()
    retrain()
    training_data = read_training_data(get_active_version().name)
    [clip, *_] = read_labelled_clips("studio")

    def describe_overlap(sha256):
        speakers = [clip.labels["speaker"]]
        return describe_training_overlap(
            get_head("emotion"), training_data, "x", ["a.wav"], [sha256], speakers
        )

    assert "learnt from 1 of these 1 clips" in describe_overlap(clip.sha256)
    assert "other clips of 1 of these speakers" in describe_overlap("another hash")


@pytest.mark.slow
def test_models_page_and_command_score_stored_corpus(small_corpus, sad_model, earmark):
    def run_page():
        from unittest.mock import patch

        from pages.components.models.evaluation import show_evaluation
        from ser.workflows.models.versions import list_versions

        with patch("pages.components.queue.get_current_visitor", return_value=None):
            show_evaluation({version.name: version for version in list_versions()})

    with open_corpus_files(small_corpus) as files:
        add_corpus(files, "mine")
    activate_version(upload_version(sad_model.to_bytes()).name)
    result = json.loads(earmark("evaluate", "--corpus", "mine", "--format", "json").stdout)
    assert result["emotion"]["accuracy"] == 0.75
    page = AppTest.from_function(run_page, default_timeout=60).run()
    page.button[0].click().run()
    assert page.metric[0].value == "50.0 %"
    assert "same name" in page.warning[0].value
    page.selectbox[2].select("room").run()
    assert page.dataframe[1].value["Clips"].tolist() == [2, 2]


@pytest.mark.slow
def test_experiment_with_encoder_head_says_what_it_fitted(corpus, earmark):
    output = earmark("experiment", corpus, "-c", "earmark", "--folds", "2").stdout
    assert "Fitted a new linear head" in output
    assert "earmark evaluate" in output
