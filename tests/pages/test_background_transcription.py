"""A batch's transcription follows the files that the page shows."""

import threading

import pytest
from streamlit.testing.v1 import AppTest

from harness.waiting import wait_until
from ser.errors import TranscriberError
from ser.text.whisper_transcriber import WhisperTranscriber

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fake_transcriber")]


def show_batch_page():
    from types import SimpleNamespace

    import streamlit as st

    from pages.components.analysis import background_transcription
    from pages.components.analysis.batch_transcription import show_batch_transcription
    from pages.components.audio_sources import NamedAudio

    audio_by_name = {name: NamedAudio(name, b"audio") for name in ("a.wav", "b.wav")}
    audio_inputs = [audio_by_name[name] for name in st.session_state.get("names", audio_by_name)]
    background_transcription.cancel_other_transcriptions(audio_inputs)
    profile = SimpleNamespace(result=SimpleNamespace(words=None))
    show_batch_transcription([(audio, profile) for audio in audio_inputs])
    st.session_state.states = [
        background_transcription.get_transcription_status(audio).state for audio in audio_by_name.values()
    ]


def test_a_removed_file_is_cancelled_and_a_failed_one_waits_for_a_click(monkeypatch):
    failure_event = threading.Event()

    def fail_to_load(_self):
        failure_event.wait()
        raise TranscriberError("No connection.")

    monkeypatch.setattr(WhisperTranscriber, "load", fail_to_load)
    # This patch imports the module, so it comes first. Otherwise the module would bind the other patch for good.
    monkeypatch.setattr("pages.components.model_download.find_pending_download_size", lambda: None)
    monkeypatch.setattr("ser.workflows.analysis.transcription.find_pending_download_size", lambda: None)
    monkeypatch.delenv("EARMARK_AUTO_TRANSCRIBE")
    app = AppTest.from_function(show_batch_page, default_timeout=60).run()
    assert app.session_state.states == ["pending", "pending"]
    app.session_state.names = ["b.wav"]
    assert app.run().session_state.states == ["idle", "pending"]
    failure_event.set()
    wait_until(lambda: app.run().session_state.states == ["idle", "failed"] and app.warning)
    assert app.warning[0].value.startswith("1 call could not be transcribed")
    assert app.button[0].label == "Transcribe the calls"
