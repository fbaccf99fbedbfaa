"""Shows the admin the progress of a pending model upgrade, on every page."""

import streamlit as st

from pages.components.access import is_admin
from ser.workflows.retraining.upgrade import get_upgrade_status

_POLL_INTERVAL_S = 3


def show_upgrade_status() -> None:
    # The container is drawn on every run, so that later elements keep their index.
    with st.container():
        if not is_admin():
            return
        status = get_upgrade_status()
        if status.notice:
            st.fragment(_show_upgrade_progress, run_every=_POLL_INTERVAL_S if status.due else None)()


def _show_upgrade_progress() -> None:
    status = get_upgrade_status()
    if not status.notice:
        st.success(
            f"The upgrade is finished, and version {status.version.name} is in use.", icon=":material/check:"
        )
        return
    st.info(status.notice, icon=":material/upgrade:")
    if status.encoded_count < status.clip_count:
        st.progress(status.encoded_count / status.clip_count)
