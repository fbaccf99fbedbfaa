"""Visitors and API clients get only the learnt questions that the admin has made public."""

import json
from pathlib import Path

import pytest
from starlette.testclient import TestClient

import ser
from harness.stores import add_studio_corpus
from ser import examples
from ser.web.api import api
from ser.workflows.access.credentials import add_api_token
from ser.workflows.models import versions
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.retraining import label_settings
from ser.workflows.retraining.retrain import retrain

CLIP = examples.get_example_path(examples.NATURAL)
ROOT = Path(__file__).parents[2]


def train_two_questions():
    add_studio_corpus(
        emotion=lambda emotions: [None] * len(emotions),
        extra=lambda emotions: [
            {"diagnosis": str(emotion == "sad"), "loud": str(emotion == "angry")} for emotion in emotions
        ],
    )
    retrain()


def get_api_questions():
    client = TestClient(api, headers={"Authorization": f"Bearer {add_api_token('test', 60)}"})
    [voice] = client.post("/analyze", files={"file": CLIP.read_bytes()}).json()
    return set(voice["answers"])


def get_public_questions():
    return {head.name for head in load_active_bundle(public_only=True).heads.questions}


def test_api_hides_questions_by_default_while_cli_and_python_show_all(earmark):
    train_two_questions()
    assert get_api_questions() == set()
    assert ser.analyze(CLIP)[0].answers.keys() == {"diagnosis", "loud"}
    output = json.loads(earmark("analyze", CLIP, "--format", "json").stdout)
    assert output["answers"].keys() == {"diagnosis", "loud"}


@pytest.mark.usefixtures("database_backend")
def test_set_question_public_changes_one_question_immediately():
    train_two_questions()
    for _ in range(2):
        label_settings.set_question_public("loud", public=True)
    assert get_api_questions() == {"loud"}
    assert label_settings.read_label_settings().public_questions == {"loud"}
    label_settings.set_question_public("diagnosis", public=True)
    label_settings.set_question_public("loud", public=False)
    assert get_public_questions() == {"diagnosis"}
    label_settings.save_label_settings({}, ["diagnosis"])
    assert get_public_questions() == set()


def test_questions_of_an_uploaded_version_are_private():
    train_two_questions()
    versions.activate_version(versions.upload_version(versions.download_version("v1")).name)
    assert len(load_active_bundle().heads.questions) == 2
    assert get_public_questions() == set()


def test_pages_get_unfiltered_heads_only_for_emotion_classes():
    # The Library is the admin's page, and access.py applies the filter.
    exempt = {ROOT / "pages/library.py", ROOT / "pages/components/access.py"}
    sources = {path: path.read_text("utf-8") for path in set((ROOT / "pages").rglob("*.py")) - exempt}
    unfiltered = [
        path
        for path, text in sources.items()
        if "load_active_bundle(" in text.replace("load_active_bundle().heads.emotion", "")
    ]
    assert unfiltered == []
