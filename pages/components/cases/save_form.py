"""The admin's form that saves one result, or a batch, as a case."""

from collections.abc import Sequence

import streamlit as st

from pages.components.analysis.background_transcription import get_transcription_status, submit_calls
from pages.components.audio_sources import NamedAudio
from pages.components.cases.hits import show_case_link
from pages.components.model_download import add_download_size
from pages.components.queue import enter_job_queue
from pages.components.text import show_error
from ser.analysis.call_profile import CallProfile
from ser.errors import EarmarkError
from ser.runtime.progress import Progress
from ser.workflows.cases import storage
from ser.workflows.cases.preparation import prepare_call

# Maps each saved case's id to the keys of its audio inputs.
_SAVED_CASES_KEY = "saved-cases"


def list_saved_case_ids(audio_key: str) -> list[int]:
    """Return the cases in which this session saved the audio with `audio_key`."""
    return [
        case_id for case_id, keys in st.session_state.get(_SAVED_CASES_KEY, {}).items() if audio_key in keys
    ]


def show_save_form(calls: Sequence[tuple[NamedAudio, CallProfile]]) -> None:
    """Draw the form. A request to save untranscribed `calls` waits for the rerun that brings their words."""
    audio_keys = tuple(audio.key for audio, _ in calls)
    key = f"save-case-{hash(audio_keys)}"
    request_key = f"{key}-request"

    def request_save() -> None:
        # A click elsewhere restarts the script, and must not cancel the request.
        st.session_state[request_key] = st.session_state[f"{key}-title"], st.session_state[f"{key}-notes"]
        submit_calls(calls)

    label = "Save as a case" if len(calls) == 1 else f"Save these {len(calls):,} calls as a case"
    with st.expander(label, icon=":material/save:", key=key), st.form(f"{key}-form", border=False):
        default_title = storage.make_default_title([audio.name for audio, _ in calls])
        st.text_input("Title", default_title, storage.MAX_TITLE_LENGTH, f"{key}-title")
        st.text_area("Notes", max_chars=storage.MAX_NOTES_LENGTH, key=f"{key}-notes")
        st.caption(
            "The audio, results and corrections are stored for the admin alone. No model learns from them."
        )
        st.form_submit_button(add_download_size("Save the case"), type="primary", on_click=request_save)
    # The container is drawn on every run, so that later elements keep their index.
    with st.container():
        if request_key in st.session_state:
            try:
                title, notes = storage.normalize_details(*st.session_state[request_key])
                if _is_awaiting_words(calls):
                    st.info("The case is saved when the transcription ends. Keep this page open until then.")
                    return
                case_id = _save_calls(calls, title, notes)
                st.session_state.setdefault(_SAVED_CASES_KEY, {})[case_id] = audio_keys
            except EarmarkError as error:
                show_error(error)
            del st.session_state[request_key]
        for case_id, keys in st.session_state.get(_SAVED_CASES_KEY, {}).items():
            if keys == audio_keys and (saved_title := storage.find_title(case_id)):
                show_case_link(case_id, f"Saved as “{saved_title}”")


def _is_awaiting_words(calls: Sequence[tuple[NamedAudio, CallProfile]]) -> bool:
    """Return whether a profile in `calls` lacks its words. Raises `EarmarkError` if they will not arrive."""
    untranscribed = [audio for audio, profile in calls if profile.result.words is None]
    for audio in untranscribed:
        status = get_transcription_status(audio)
        if not status.is_requested:
            cause = status.error or "Its transcription was cancelled."
            raise EarmarkError(f"The case is not saved, since {audio.name} has no transcript. {cause}")
    return bool(untranscribed)


def _save_calls(calls: Sequence[tuple[NamedAudio, CallProfile]], title: str, notes: str) -> int:
    prepared_calls = []
    with enter_job_queue("Saving the case…") as progress:
        for index, (audio, profile) in enumerate(calls):
            progress(Progress(index, len(calls)))
            prepared_calls.append(prepare_call(profile, audio.decode_recording(), audio.data))
        return storage.save_case(prepared_calls, title, notes)
