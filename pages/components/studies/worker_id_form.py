"""The form that requests a participant id when the URL has none."""

import streamlit as st

from pages.components.studies.stages import format_study_text
from ser.crowd import platforms
from ser.crowd.design import Design


def show_worker_id_form(design: Design) -> None:
    """Request the id and store it in the query parameter that the recruitment platform would have set."""
    with st.form("worker-id", border=False):
        query_params = {
            platforms.QUERY_PARAMETERS[design.platform][0]: st.text_input(
                format_study_text(design, "ask_id"), max_chars=100
            )
        }
        if st.form_submit_button(format_study_text(design, "continue"), type="primary"):
            if platforms.parse_worker(query_params):
                st.query_params.update(query_params)
                st.rerun()
            st.error(format_study_text(design, "wrong_id"))
