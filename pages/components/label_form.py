"""The form on which a visitor labels their clip and consents to storing it."""

import streamlit as st

from pages.components.access import build_public_url, get_browser_id, get_current_visitor
from pages.components.queue import enter_job_queue
from pages.components.text import escape_markdown, show_error
from ser.audio.speech_windows import SpeechWindow
from ser.errors import EarmarkError
from ser.runtime.tokens import generate_token
from ser.workflows.library import contributions
from ser.workflows.library.clips import hash_content
from ser.workflows.models.loading import load_active_bundle


@st.fragment
def show_label_form(data: bytes, voice: SpeechWindow | None, speaker_name: str, duration_s: float) -> None:
    """Draw "What do you hear?" for a clip. With several speakers, only `voice`, named `speaker_name`, is stored."""
    stored_duration_s = voice.speech_s if voice else duration_s
    if stored_duration_s > contributions.MAX_DURATION_S:
        st.caption(
            f"Clips of up to {contributions.MAX_DURATION_S} seconds can be labelled and given to the corpus."
        )
        return
    key = f"label-{hash_content(data)}-{voice and hash((voice.channel, voice.spans))}"
    # The token exists before the clip is stored, so a rerun in between cannot lose it or store twice.
    token = st.session_state.setdefault(f"{key}-token", generate_token())
    with st.container(border=True):
        st.subheader("What do you hear?", anchor=False)
        if voice:
            st.write(f"This is about **{escape_markdown(speaker_name)}**. Only their words would be stored.")
        if contributions.get_link_state(token) != "stored":
            form_placeholder = st.empty()
            with form_placeholder.container():
                emotion = _select_emotion(key, speaker_name)
            if emotion is None:
                return
            try:
                with enter_job_queue("Saving…"):
                    contributions.contribute_clip(
                        data,
                        emotion,
                        token,
                        voice=voice,
                        visitor=get_current_visitor(),
                        browser=get_browser_id(),
                    )
            except EarmarkError as error:
                show_error(error)
                return
            form_placeholder.empty()
        st.success("Thank you. Your clip stays private until an admin approves it.", icon=":material/check:")
        st.write("This link deletes your clip and its label, at any time and in any browser.")
        st.code(build_public_url("delete", token=token), language=None, wrap_lines=True)
        st.page_link(
            "pages/delete.py",
            label="In this browser, it is also under “What you gave”",
            icon=":material/delete:",
        )


def _select_emotion(key: str, speaker_name: str) -> str | None:
    """Draw the form, and return the selected emotion once the visitor has consented and clicked Save."""
    emotion = st.pills(
        "Your label helps the model learn. Nothing is stored until you agree and save.",
        load_active_bundle().heads.emotion.classes,
        format_func=lambda name: escape_markdown(name.capitalize()),
        key=f"{key}-emotion",
        wrap=True,
    )
    has_consent = st.checkbox(
        "I agree that this clip is stored, that strangers may hear it and that models may learn from it. "
        "The voice is mine or its owner agrees; for anyone under 18, a parent or guardian agrees.",
        # After a swap or a rename, the same audio may be another person's.
        key=f"{key}-consent-{speaker_name}",
    )
    is_save_clicked = st.button(
        "Save clip and label", type="primary", disabled=not (emotion and has_consent), key=f"{key}-save"
    )
    return emotion if is_save_clicked and has_consent else None
