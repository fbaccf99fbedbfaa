"""Transcripts in the API, as annotators' proposals and in the Library's search."""

import numpy as np
import pytest
from starlette.testclient import TestClient

from harness.fake_transcriber import DEFAULT_TEXT
from harness.stores import search_clips
from harness.voices import load_example_waveform, make_silence
from ser.audio.encode import to_wav
from ser.audio.spans import Span
from ser.corpora.sources import index_uploaded_files
from ser.runtime.job_queue import get_shared_queue
from ser.text.whisper_transcriber import WhisperTranscriber
from ser.web.api import api
from ser.workflows.access.credentials import add_api_token
from ser.workflows.annotation import documents, projects
from ser.workflows.annotation.edits import Edit, apply_edit
from ser.workflows.annotation.transcripts import propose_transcript
from ser.workflows.library.importing import add_corpus

pytestmark = pytest.mark.usefixtures("fake_transcriber")


def test_api_transcribes_on_request():
    client = TestClient(api, headers={"Authorization": f"Bearer {add_api_token('test', 60)}"})
    files = {"file": to_wav(load_example_waveform())}
    [voice] = client.post("/analyze", files=files, data={"transcribe": "true"}).json()
    assert voice["language"] == "en"
    assert voice["transcript"][0]["text"] == "The kettle is on the stove."
    rejected = client.post("/analyze", files=files, data={"transcribe": "perhaps"})
    assert rejected.status_code == 422
    assert rejected.json() == {"error": "`transcribe` must be true or false."}


def test_api_loads_the_transcriber_outside_the_job_queue(monkeypatch):
    running_counts = []
    monkeypatch.setattr(
        WhisperTranscriber, "load", lambda _self: running_counts.append(get_shared_queue().running_count)
    )
    client = TestClient(api, headers={"Authorization": f"Bearer {add_api_token('test', 60)}"})
    client.post("/analyze", files={"file": b"not audio"}, data={"transcribe": "true"})
    assert running_counts == [0]


@pytest.mark.usefixtures("database_backend")
def test_a_proposal_is_stored_and_searchable_only_once_it_is_accepted():
    waveform = np.concatenate([load_example_waveform()[: 3 * 16_000], make_silence(4)])
    add_corpus(index_uploaded_files([("talk.wav", to_wav(waveform)), ("talk.txt", b"0\t3\t\n")]), "talks")
    study = projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    annotator = projects.invite_annotator(study, "Ann")
    [document] = documents.list_documents(annotator)
    assert propose_transcript(annotator, document["key"], 0, Span(4, 6)) == ""
    assert propose_transcript(annotator, document["key"], 0, Span(0, 3)) == DEFAULT_TEXT
    assert search_clips("kettle").empty
    with pytest.raises(documents.DocumentNotFoundError):
        propose_transcript(annotator, "r999", 0, Span(0, 3))

    bounds = document["regions"][0]["place"]
    change = {"before": bounds, "after": bounds, "fields": {"transcript": DEFAULT_TEXT}}
    apply_edit(annotator, Edit(document=document["key"], changes=[change]))
    assert search_clips("KETTLE shelf").transcript.tolist() == [DEFAULT_TEXT]
    assert search_clips("kettle transcript").empty
