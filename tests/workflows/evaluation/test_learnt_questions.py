"""Tests for scoring a user's learnt questions, and for what an evaluation says about its input."""

import json
from dataclasses import replace

import pytest

import ser
from harness.stores import make_constant_adapter
from ser.models.model_file import ModelFile
from ser.models.question_head import EvaluationRecord
from ser.workflows.evaluation.pretrained_corpora import find_pretrained_corpora
from training.data import corpora


@pytest.fixture
def directory(corpus, tmp_path):
    rows = ["file,speaker,Voice Quality,effort"]
    for index, cells in enumerate(["Breathy,1", "breathy,2", "creaky,6", "unsure,"]):
        (tmp_path / f"{index}.wav").write_bytes((corpus / f"audio/sad-{index}.wav").read_bytes())
        rows.append(f"{index}.wav,voice-{index},{cells}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "notes.pdf").write_text("notes")
    return tmp_path


def build_model(choice_offsets):
    choice = make_constant_adapter("choice:voice quality", choice_offsets, ("breathy", "creaky"))
    records = (EvaluationRecord(("elsewhere",), 40, 4, "speakers", 90),)
    scale = replace(make_constant_adapter("scale:effort", [0]), scale_range=(1, 7))
    return ModelFile((replace(choice, test_records=records), scale))


def test_evaluate_scores_learnt_choice_and_scale(directory):
    answers = ser.evaluate(directory, model=build_model([0, 50, 0]), by=["speaker"]).answers
    assert answers["voice quality"].confusion == {
        "breathy": {"breathy": 2, "creaky": 0},
        "creaky": {"breathy": 1, "creaky": 0},
    }
    assert answers["voice quality"].unweighted_accuracy == 0.5
    assert answers["effort"].mean_absolute_error == pytest.approx((3 + 2 + 2) / 3)
    assert answers["effort"].correlation is None


def test_evaluate_command_reports_unsure_answers_and_ignored_files(directory, earmark, tmp_path_factory):
    model_path = tmp_path_factory.mktemp("model") / "model.safetensors"
    build_model([0, 50, 50]).save(model_path)
    result = json.loads(earmark("evaluate", directory, "--model", model_path, "--format", "json").stdout)
    assert result["answers"]["voice quality"]["unsure_share"] == 1
    assert result["answers"]["voice quality"]["accuracy"] == 0
    assert "notes.pdf" in result["notes"][-1]
    assert "Ignored: 1 file" in earmark("evaluate", directory, "--model", model_path).stdout


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("emotion", [*corpora.EMOTION_CORPORA, corpora.AROUSAL_CORPUS, *corpora.UNACTED_CORPORA]),
        ("origin", [*corpora.VOICE_CORPORA, *corpora.PAGE_CORPORA, *corpora.RESERVED_CORPORA]),
    ],
)
def test_find_pretrained_corpora_knows_the_training_corpora(task, names):
    generic_names = {"conversations", "telephone", "interviews"}
    assert {name for name in names if not find_pretrained_corpora(task, name, [], [])} <= generic_names


def test_find_pretrained_corpora_reads_prefixes_of_speaker_ids():
    assert find_pretrained_corpora("emotion", "mine", [], ["eyase_female01", "tess"]) == ["EYASE"]
