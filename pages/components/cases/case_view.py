"""One saved case: its details, and each call's result as it was saved. No model runs."""

import re

import streamlit as st

from pages.components.access import build_app_url, build_public_url
from pages.components.analysis.batch_table import BatchFile, show_batch_table
from pages.components.analysis.saved_result import show_provenance, show_saved_result
from pages.components.analysis.transcript import show_subtitle_buttons
from pages.components.analysis.waveform import compute_peaks
from pages.components.audio_sources import LIVE_AUDIO_KEY, NamedAudio
from pages.components.cases.hits import CASES_PAGE, build_playback_url
from pages.components.cases.search_form import format_case_details
from pages.components.confirm import confirm_action
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown, format_count, rerun_with_notice, show_error
from ser.audio.decode import decode
from ser.errors import EarmarkError
from ser.workflows.cases import storage
from ser.workflows.cases.storage import CaseSummary, SavedCall


def show_case(reference: str) -> None:
    """Draw the case whose id is `reference`. The query parameters `call` and `t` select a call and a second."""
    # A page link has a negative margin, which a phone's header would cover.
    st.space("xxsmall")
    st.page_link(CASES_PAGE, label="Cases", icon=":material/arrow_back:")
    if (case_id := _parse_integer(reference)) is None:
        raise storage.MissingCaseError(repr(reference))
    case, calls = storage.load_case(case_id)
    st.title(escape_markdown(case.title), anchor=False)
    st.caption(format_case_details(case))
    with st.container():
        if case.notes:
            st.text(case.notes)
    _show_actions(case)
    selected_id = _parse_integer(st.query_params.get("call", "")) if len(calls) > 1 else calls[0].id
    if len(calls) > 1:
        # A hit's link has `t`, and its call must be in view.
        with st.expander(f"All {len(calls):,} calls", expanded="t" not in st.query_params):
            files = [BatchFile(str(call.id), call.result.file, call.result) for call in calls]
            show_batch_table(files, _select_call)
    for call in calls:
        if call.id == selected_id:
            _show_call(case, call)


def _parse_integer(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else None


def _select_call(call_key: str, _speaker: int | None) -> None:
    st.query_params.from_dict({"case": st.query_params["case"], "call": call_key})


def _show_actions(case: CaseSummary) -> None:
    with st.container(horizontal=True):
        with st.popover("Edit", icon=":material/edit:"), st.form(f"edit-case-{case.id}", border=False):
            title = st.text_input("Title", case.title, storage.MAX_TITLE_LENGTH)
            notes = st.text_area("Notes", case.notes, max_chars=storage.MAX_NOTES_LENGTH)
            if st.form_submit_button("Save", type="primary"):
                try:
                    storage.update_case(case.id, title, notes)
                except EarmarkError as error:
                    show_error(error)
                else:
                    rerun_with_notice("Saved.")
        with st.popover("Link", icon=":material/link:"):
            st.code(build_public_url("cases", case=str(case.id)), None)
            st.caption("It opens only for the admin.")
        warning = (
            f"This erases **{escape_markdown(case.title)}**: the audio, transcripts and voice prints of "
            f"{format_count(len(case.files), 'call')}, and your notes."
        )
        if confirm_action(
            "Erase", warning, "Erase for good", key=f"case-{case.id}", icon=":material/delete:"
        ):
            storage.erase_cases([case.id])
            st.query_params.clear()
            rerun_with_notice("The case is erased.")


def _show_call(case: CaseSummary, call: SavedCall) -> None:
    result = call.result
    with st.container():
        if result.file != case.title:
            st.header(escape_markdown(result.file), anchor=False)
    peak_heights = run_cached_job(
        "case-peaks",
        (call.id, case.created_at),
        lambda _: compute_peaks(decode(storage.read_playback(call.id)).channels[0]),
        "Preparing the player…",
    )
    start_s = _parse_integer(st.query_params.get("t", "")) or 0
    show_saved_result(result, (build_playback_url(call.id), "audio/mpeg"), peak_heights, start_s)
    with st.container(horizontal=True):
        show_subtitle_buttons(list(result.analyses), result.custom_names)
        st.link_button(
            "Download the original",
            build_app_url(f"admin/calls/{call.id}/original"),
            icon=":material/download:",
        )
        if st.button(
            "Analyze again",
            icon=":material/graphic_eq:",
            help="With today's model, its charts and its report.",
        ):
            st.session_state[LIVE_AUDIO_KEY] = NamedAudio(*storage.read_original(call.id))
            st.switch_page("pages/analyze.py")
    show_provenance(result)
