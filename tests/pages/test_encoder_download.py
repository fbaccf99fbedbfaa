"""What a page shows while an encoder is downloaded."""

import pytest
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest

from harness.pending_encoder import create_pending_bundle


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.delenv("EARMARK_ENCODER", raising=False)
    monkeypatch.setattr("pages.components.access.is_admin", lambda: True)
    with create_pending_bundle(tmp_path / "cache") as bundle:
        yield bundle


def show_page(bundle, has_audio):
    import streamlit as st

    from pages.components.audio_sources import NamedAudio
    from pages.components.encoder_download import wait_for_encoder_download
    from ser import examples
    from ser.errors import EncoderError

    audio = NamedAudio("voice.wav", examples.get_example_path(examples.NATURAL).read_bytes())
    try:
        wait_for_encoder_download(bundle, audio if has_audio else None)
    except EncoderError as error:
        st.error(str(error))


@pytest.mark.slow
@pytest.mark.parametrize("error", [None, ConnectionError("offline")])
def test_page_shows_progress_and_emotion_until_the_download_ends(bundle, monkeypatch, error):
    encoder = bundle.encoders[1]
    encoder.error = error
    elements = []
    enqueue = DeltaGenerator._enqueue

    def record_element(generator, kind, element, *arguments, **options):
        elements.append(str(element))
        if "The full result appears" in elements[-1]:
            encoder.may_finish.set()
        return enqueue(generator, kind, element, *arguments, **options)

    monkeypatch.setattr(DeltaGenerator, "_enqueue", record_element)
    app = AppTest.from_function(show_page, args=(bundle, True), default_timeout=30).run()
    assert not app.exception
    assert any("detects synthetic voices. This happens once. 25%" in element for element in elements)
    assert any("Emotion" in element for element in elements)
    assert not app.get("progress")
    assert not app.caption
    assert ["offline" in message.value for message in app.error] == ([True] if error else [])


def test_page_without_audio_starts_no_download(bundle):
    app = AppTest.from_function(show_page, args=(bundle, False), default_timeout=30).run()
    assert not app.exception
    assert bundle.encoders[1].download_count == 0
