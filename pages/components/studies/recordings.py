"""The dashboard of a recording study: progress, approval, and creation of a validation study."""

import streamlit as st

from pages.components.access import make_admin_callback
from pages.components.text import format_count
from ser.workflows.labels.results import read_study_progress
from ser.workflows.labels.study import Study
from ser.workflows.studies import speakers


def show_recordings(study: Study, slug: str) -> Study | None:
    """Show the dashboard, and return the validation study if the admin requests it.

    A newly created validation study gets `slug`.
    """
    approval_flags = list(speakers.get_recording_approvals(study).values())
    study_progress = read_study_progress(study)
    with st.container(horizontal=True):
        st.metric("Recordings", len(approval_flags))
        st.metric("Speakers", study_progress.listener_count)
        st.metric("Finished", study_progress.finished_listener_count)
    if not approval_flags:
        st.info(
            "No recordings yet. Open the study and send its link to speakers. Microphones need HTTPS or localhost."
        )
        return None
    if pending_count := approval_flags.count(False):
        st.write(
            f"Still private: {format_count(pending_count, 'recording')}. Hear them one by one on the Review page, or"
        )
        st.button("Approve them all", on_click=make_admin_callback(speakers.approve_recordings, study))
    if st.button(
        "Have listeners validate the approved recordings", type="primary", disabled=not any(approval_flags)
    ):
        return speakers.create_validation_study(study, slug)
    return None
