"""The card of one stored clip: its player, labels, predictions and admin actions."""

from typing import Any

import streamlit as st

from pages.components.access import build_clip_url
from pages.components.add_to_study import show_add_to_study
from pages.components.confirm import confirm_action
from pages.components.library_actions import finish_edit, format_override_notice
from pages.components.text import escape_markdown, format_count, show_error
from ser.corpora.clip_metadata import METADATA_COLUMNS
from ser.errors import EarmarkError
from ser.workflows.library.browsing import edit_clip
from ser.workflows.library.corpora import delete_clips


def show_clip(clip: Any) -> None:
    """Draw the card of `clip`, which is a row of the table that `ClipMatches.read_table` returns."""
    with st.container(border=True, key=f"clip-{clip.id}"):
        badges = ""
        if not clip.approved:
            badges += ":orange-badge[Not approved]"
        if clip.overlap:
            badges += ":gray-badge[Overlapped]"
        if clip.published:
            badges += ":blue-badge[Example]"
        st.markdown(f"**{escape_markdown(clip.name)}** {badges}")
        metadata = [getattr(clip, name) for name in METADATA_COLUMNS if name != "emotion"]
        st.caption(
            escape_markdown(" · ".join(filter(None, [clip.corpus, f"{clip.duration_s:.1f} s", *metadata])))
        )
        st.audio(build_clip_url(clip.id), alt=clip.name)
        if clip.transcript:
            st.text(f"“{clip.transcript}”")
        prediction = "too little speech"
        if clip.guess:
            prediction = f"**{escape_markdown(clip.guess)}** ({clip.confidence:.0%})"
            prediction += f", synthetic score {clip.synthetic:.2f}, disguise score {clip.shifted:.2f}"
        st.markdown(f"Label: {_format_label(clip)}  \nModel: {prediction}")
        with st.container(horizontal=True, vertical_alignment="center"):
            _show_edit_form(clip)
            show_add_to_study("Add to a study", [clip.id], str(clip.id))
            warning = (
                f"This erases **{escape_markdown(clip.name)}**, its votes "
                f"and every model version that learnt from it."
            )
            if confirm_action(
                "Delete", warning, "Delete for good", key=f"clip-{clip.id}", icon=":material/delete:"
            ):
                delete_clips([clip.id])
                finish_edit("The clip is deleted.")
            selected_ids = st.session_state.setdefault("ticked", set())
            st.checkbox(
                "Tick",
                clip.id in selected_ids,
                f"tick-{clip.id}",
                on_change=selected_ids.symmetric_difference_update,
                args=[{clip.id}],
            )


def _format_label(clip: Any) -> str:
    """Return Markdown for the clip's label and its source, with the clip's own emotion where that differs."""
    text = f"**{escape_markdown(clip.label)}**" if clip.label else "none"
    if not (consensus := clip.consensus):
        return text
    if consensus.is_ruling:
        source = "your ruling"
    elif consensus.label:
        source = f"{consensus.leading_vote_count:,} of {format_count(consensus.vote_count, 'vote')}"
    else:
        source = f"no clear winner among {format_count(consensus.vote_count, 'vote')}"
    text += f" ({source} in “{escape_markdown(consensus.study_title)}”)"
    if clip.emotion and clip.emotion != clip.label:
        text += f". Its own emotion is {escape_markdown(clip.emotion)}"
    return text


def _show_edit_form(clip: Any) -> None:
    with st.popover("Edit", icon=":material/edit:", key=f"edit-{clip.id}", on_change="rerun") as popover:
        if not popover.open:
            return
        with st.form(f"facts-{clip.id}", border=False):
            columns = st.columns(2)
            values = {
                name: columns[index * 2 // len(METADATA_COLUMNS)].text_input(
                    name.capitalize(), getattr(clip, name) or "", max_chars=100
                )
                for index, name in enumerate(METADATA_COLUMNS)
            }
            published = st.checkbox(
                "Publish as an example on the Analyze page",
                clip.published,
                disabled=clip.contributed,
                help="Any visitor can then play and download it. Check that its licence allows that.",
            )
            if st.form_submit_button("Save", type="primary"):
                try:
                    edit_clip(clip.id, values, published=published)
                except EarmarkError as error:
                    show_error(error)
                else:
                    notice = format_override_notice([clip.id])
                    finish_edit(f"{notice} Any other changes apply." if notice else "Saved.")
