"""The admin's page for approving contributed clips and opening clips to listeners."""

import streamlit as st

from pages.components.access import build_clip_url, require_admin
from pages.components.add_to_study import format_added_notice
from pages.components.confirm import confirm_action
from pages.components.studies.create import select_corpora
from pages.components.text import escape_markdown, format_count, rerun_with_notice
from ser.workflows.labels.study import OPEN_SLUG
from ser.workflows.library import contributions
from ser.workflows.library.corpora import delete_clips
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.studies.manage import add_to_open_study, list_approved_clip_ids

MAX_VISIBLE_CLIPS = 10

require_admin()
st.title("Review", anchor=False)

pending_clips, pending_count = contributions.list_pending_clips(MAX_VISIBLE_CLIPS)
st.subheader(
    f"{format_count(pending_count, 'clip')} to approve" if pending_count else "No clips to approve",
    anchor=False,
)
st.caption("Visitors' and speakers' clips stay private, and teach no model, until you approve them.")
for clip in pending_clips:
    with st.container(border=True):
        disguise_suffix = f" · disguise: {clip.disguise}" if clip.disguise not in (None, "none") else ""
        speaker_suffix = f" · speaker {clip.speaker}" if clip.speaker else ""
        if clip.sentence:
            st.write(f"**“{escape_markdown(clip.sentence)}”**")
        st.caption(
            escape_markdown(f"{clip.corpus}{speaker_suffix} · {clip.duration_s:.1f} s{disguise_suffix}")
        )
        st.audio(build_clip_url(clip.id), alt=f"A clip from {clip.corpus}")
        if len(clip.label_counts) > 1:
            labels = ", ".join(f"{name} ({total})" for name, total in clip.label_counts.items())
            st.caption(f"Visitors gave this clip different labels: {escape_markdown(labels)}.")
        emotions = list(load_active_bundle().heads.emotion.classes)
        if clip.emotion and clip.emotion not in emotions:
            emotions.append(clip.emotion)
        emotion = st.pills(
            "Models will learn it as",
            emotions,
            default=clip.emotion,
            format_func=lambda name: escape_markdown(name.capitalize()),
            help="This starts as the giver's own label. Clear it to leave the emotion to listeners.",
            key=f"emotion-{clip.id}",
            wrap=True,
        )
        with st.container(horizontal=True):
            is_approve_clicked = st.button("Approve", type="primary", key=f"approve-{clip.id}")
            is_open_clicked = st.button("Approve and open to listeners", key=f"open-{clip.id}")
            name = (
                f"“{clip.sentence}” by {clip.speaker}"
                if clip.sentence
                else f"the clip of {clip.duration_s:.1f} s"
            )
            warning = f"This erases **{escape_markdown(name)}** from {escape_markdown(clip.corpus)}."
            if confirm_action("Delete", warning, "Delete for good", key=f"clip-{clip.id}"):
                delete_clips([clip.id])
                st.rerun()
        if is_approve_clicked or is_open_clicked:
            contributions.approve_clip(clip.id, emotion)
            if is_open_clicked:
                rerun_with_notice(format_added_notice(add_to_open_study([clip.id]), OPEN_SLUG))
            st.rerun()

st.subheader("Open clips to listeners", anchor=False)
st.caption(
    "Anyone who can reach the Listen page will hear them. Their votes appear under Studies, as “Open clips”."
)
selected_corpora = select_corpora("to-open")
if st.button("Open to listeners", disabled=not selected_corpora):
    st.success(format_added_notice(add_to_open_study(list_approved_clip_ids(selected_corpora)), OPEN_SLUG))
