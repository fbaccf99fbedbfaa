"""The admin's actions on a whole corpus or on many clips."""

from collections.abc import Sequence

import streamlit as st

from pages.components.access import build_app_url
from pages.components.add_to_study import show_add_to_study
from pages.components.confirm import confirm_action
from pages.components.corpus_upload import select_speaker_count
from pages.components.snapshot import invalidate_snapshot
from pages.components.text import escape_markdown, format_count, rerun_with_notice, show_error
from ser.corpora.clip_metadata import METADATA_COLUMNS
from ser.corpora.spreadsheet import escape_formula
from ser.errors import EarmarkError
from ser.workflows.library import corpora
from ser.workflows.library.browsing import ClipMatches, find_overridden_emotions, set_metadata_column
from ser.workflows.library.importing import recut_recording

_CASCADE_WARNING = "Their votes go too, and every model version that learnt from them."


def finish_edit(message: str) -> None:
    """Invalidate the cached tables, and rerun the page with `message` as a toast."""
    invalidate_snapshot()
    rerun_with_notice(message)


def format_override_notice(clip_ids: Sequence[int]) -> str | None:
    """Return the notice for an edit of these clips' emotion, if a ruling or votes outrank it in any of them."""
    match find_overridden_emotions(clip_ids):
        case []:
            return None
        case [consensus] if len(clip_ids) == 1:
            source = "your ruling" if consensus.is_ruling else "the vote"
            return (
                f"The label stays **{escape_markdown(consensus.label or 'blank')}**: {source} in "
                f"“{escape_markdown(consensus.study_title)}” outranks the clip's own emotion. "
                "To change it, rule in that study's Clips tab."
            )
        case overridden:
            return (
                f"The label stays as it was in {len(overridden):,} of {format_count(len(clip_ids), 'clip')}: "
                "a ruling or votes outrank a clip's own emotion. To change it, rule in the study's Clips tab."
            )


def show_corpora() -> None:
    stored_corpora = corpora.list_corpora()
    rows = [
        {
            "Corpus": escape_formula(corpus.name),
            "Clips": corpus.clips,
            "With an emotion": corpus.labelled,
            "Speakers": corpus.speakers,
            "Minutes": round(corpus.duration_s / 60, 1),
            "Long recordings": corpus.recordings,
        }
        for corpus in stored_corpora
    ]
    st.dataframe(rows, hide_index=True)
    corpora_by_name = {corpus.name: corpus for corpus in stored_corpora}
    name = st.selectbox("Rename or delete a corpus", list(corpora_by_name), None, placeholder="Choose one")
    if not name:
        return
    with st.form(f"rename-{name}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        new_name = st.text_input("New name", name, max_chars=100)
        if st.form_submit_button("Rename"):
            try:
                corpora.rename_corpus(name, new_name)
                finish_edit(f"Renamed to {escape_markdown(new_name)}.")
            except EarmarkError as error:
                show_error(error)
    warning = (
        f"This erases **{escape_markdown(name)}**, with "
        f"{format_count(corpora_by_name[name].clips, 'clip')}. {_CASCADE_WARNING}"
    )
    if confirm_action(
        "Delete this corpus", warning, "Delete for good", key=f"corpus-{name}", icon=":material/delete:"
    ):
        corpora.delete_corpus(name)
        finish_edit(f"{escape_markdown(name)} is deleted.")
    if recordings := corpora.list_recordings(name):
        recording_id = st.selectbox(
            "Or one of its recordings", list(recordings), None, recordings.__getitem__
        )
        recording_name = escape_markdown(recordings.get(recording_id or 0, ""))
        warning = f"This erases **{recording_name}** and all its spans. {_CASCADE_WARNING}"
        if recording_id:
            st.link_button(
                "Download it", build_app_url(f"admin/recordings/{recording_id}"), icon=":material/download:"
            )
            _show_recut_form(recording_id, recording_name)
        if recording_id and confirm_action(
            "Delete this recording", warning, "Delete for good", key=f"recording-{recording_id}"
        ):
            corpora.delete_recording(recording_id)
            finish_edit("The recording is deleted.")


def _show_recut_form(recording_id: int, recording_name: str) -> None:
    with st.popover("Cut it again", icon=":material/content_cut:", key=f"ask-recut-{recording_id}"):
        st.write(
            f"This cuts **{recording_name}** at pauses and changes of speaker, and takes it out of any project. "
            f"Its spans are erased with their labels. {_CASCADE_WARNING}"
        )
        speakers = select_speaker_count(f"recut-speakers-{recording_id}")
        is_confirmed = st.button("Replace its spans", key=f"recut-{recording_id}", type="primary")
    if is_confirmed:
        with st.spinner("Cutting", show_time=True):
            result = recut_recording(recording_id, speakers)
        if result.failures:
            raise EarmarkError(result.failures[0])
        finish_edit(f"Cut into {format_count(len(result.clip_ids), 'span')}.")


def show_bulk_actions(matches: ClipMatches, *, is_selection: bool) -> None:
    """Draw the actions on `matches`: the selected clips if `is_selection`, or else all that match the filters."""
    clip_count_text = format_count(matches.count, "ticked clip" if is_selection else "clip")
    key = str(matches.digest)
    scope = "ticked" if is_selection else "all"
    show_add_to_study(f"Add {scope} to a study", matches.read_all_ids, "all")
    with (
        st.popover(f"Label {scope}", icon=":material/edit:"),
        st.form(f"label-{key}", border=False),
    ):
        column = st.selectbox("Column", METADATA_COLUMNS, METADATA_COLUMNS.index("emotion"))
        value = st.text_input("New value (blank for unknown)", max_chars=100)
        if st.form_submit_button(f"Replace it in {clip_count_text}", type="primary"):
            clip_ids = matches.read_all_ids()
            try:
                set_metadata_column(clip_ids, column, value)
                notice = format_override_notice(clip_ids) if column == "emotion" else None
                finish_edit(notice or f"Changed {clip_count_text}.")
            except EarmarkError as error:
                show_error(error)
    label = f"Delete {scope}"
    if confirm_action(
        label,
        f"This erases **{clip_count_text}**. {_CASCADE_WARNING}",
        f"Delete {clip_count_text}",
        key=key,
        icon=":material/delete:",
    ):
        corpora.delete_clips(matches.read_all_ids())
        finish_edit(f"Deleted {clip_count_text}.")
