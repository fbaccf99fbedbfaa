"""Shows the progress of a new installation's encoder download, and the result that does not need it."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.components.analysis.cards import build_emotion_style, show_cards
from pages.components.audio_sources import NamedAudio
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown
from ser.analysis import wording
from ser.analysis.opening_emotion import classify_opening_emotion
from ser.encoders.background_download import has_running_download
from ser.encoders.interface import SpeechEncoder
from ser.models.bundle import ModelBundle
from ser.models.embedding import EMOTION_GROUPS
from ser.runtime.progress import Progress


def wait_for_encoder_download(bundle: ModelBundle, audio: NamedAudio | None = None) -> None:
    """Show a progress bar until the encoders are downloaded, and the emotion of `audio` as soon as possible.

    Without `audio`, a download that has failed is not started again. Raises `EncoderError` if one fails.
    """
    placeholder = st.empty()
    if audio is None and not has_running_download():
        return
    emotion_encoders = bundle.get_encoders(EMOTION_GROUPS)
    for encoder in emotion_encoders:
        _wait_with_progress_bar(encoder, placeholder, "recognizes emotion", None)
    show_result = partial(_show_opening_emotion, audio, bundle) if audio else None
    for encoder in bundle.encoders:
        if encoder not in emotion_encoders:
            _wait_with_progress_bar(encoder, placeholder, "detects synthetic voices", show_result)


def _wait_with_progress_bar(
    encoder: SpeechEncoder, placeholder: DeltaGenerator, purpose: str, show_result: Callable[[], None] | None
) -> None:
    """Draw the bar in `placeholder`, with `show_result` below it, only if `encoder` is being downloaded."""
    bar = None

    def draw_progress(progress: Progress) -> None:
        nonlocal bar
        text = f"Downloading the model that {purpose}. This happens once. {progress:.0%}"
        if bar is not None:
            bar.progress(float(progress), text)
            return
        with placeholder.container():
            bar = st.progress(float(progress), text)
            if show_result:
                show_result()

    try:
        encoder.wait_for_download(draw_progress)
    finally:
        if bar is not None:
            placeholder.empty()


def _show_opening_emotion(audio: NamedAudio, bundle: ModelBundle) -> None:
    emotion = run_cached_job(
        "opening-emotion", audio.key, lambda _: classify_opening_emotion(audio.decode_recording(), bundle)
    )
    if emotion:
        show_cards({"Emotion": wording.format_emotion(emotion)}, {"Emotion": build_emotion_style(emotion)})
        st.caption(
            f"This is from the first seconds of {escape_markdown(audio.name)}. "
            "The full result appears here when the download ends."
        )
