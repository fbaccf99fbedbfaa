"""Only a click downloads the transcription model, and on a shared server only the admin's."""

import pytest
from streamlit.testing.v1 import AppTest

from harness.waiting import wait_until
from ser.text.whisper_files import find_model_directory
from ser.workflows.analysis.transcription import find_pending_download_size


@pytest.fixture(autouse=True)
def _empty_model_cache(monkeypatch, tmp_path, fake_transcriber):
    monkeypatch.setattr("ser.text.whisper_files.user_cache_path", lambda _: tmp_path)
    monkeypatch.delenv("EARMARK_TRANSCRIBER")
    monkeypatch.delenv("EARMARK_AUTO_TRANSCRIBE")


def show_transcription_page():
    from types import SimpleNamespace

    import streamlit as st

    from harness.voices import make_silence
    from pages.components.analysis import transcript
    from pages.components.audio_sources import NamedAudio
    from ser.audio.spans import Span
    from ser.audio.speech_windows import SpeechWindow

    audio = NamedAudio("call.wav", b"call")
    recording = SimpleNamespace(
        voices=[SimpleNamespace(voice=SpeechWindow(0, make_silence(5), (Span(0, 5),)))]
    )
    st.session_state.status = transcript.load_transcription(audio, recording)
    if st.session_state.status.state == "idle":
        transcript.show_transcription(audio, recording, st.session_state.status, [], [])


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr("pages.components.analysis.transcript.show_transcript", lambda *_: None)
    monkeypatch.setattr("pages.components.model_download.is_admin", lambda: False)
    return AppTest.from_function(show_transcription_page, default_timeout=60)


@pytest.mark.slow
def test_page_waits_for_a_click_while_the_model_is_missing(app):
    assert app.run().session_state.status.state == "idle"
    assert app.button[0].label == "Transcribe (downloads a 970 MB model)"
    app.button[0].click()
    wait_until(lambda: app.run().session_state.status.state == "done")


@pytest.mark.slow
def test_only_the_admin_of_a_public_server_can_start_the_download(app, monkeypatch):
    monkeypatch.setenv("EARMARK_PUBLIC_URL", "https://lab.example")
    assert not app.run().button
    assert "no transcription model yet" in app.caption[0].value
    monkeypatch.setattr("pages.components.model_download.is_admin", lambda: True)
    assert app.run().button[0].label == "Transcribe (downloads a 970 MB model)"


@pytest.mark.slow
def test_page_transcribes_by_itself_with_a_local_model(app):
    find_model_directory("small").mkdir()
    wait_until(lambda: app.run().session_state.status.state == "done")


def test_find_pending_download_size_is_none_for_a_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("EARMARK_TRANSCRIBER", str(tmp_path))
    assert find_pending_download_size() is None
