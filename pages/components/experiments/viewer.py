"""The current viewer of the Experiments page, and the selected run."""

import re

import streamlit as st

from pages.components.access import get_current_visitor, list_accessible_corpora
from ser.runtime.tokens import hash_token
from ser.workflows.experiments.runs import ADMIN_VIEWER, Viewer


def get_current_viewer() -> Viewer:
    """Return the viewer. Call this in every fragment and callback: a sign-in or class link can expire."""
    current_visitor = get_current_visitor()
    if not current_visitor:
        return ADMIN_VIEWER
    return Viewer(hash_token(current_visitor.browser), list_accessible_corpora())


def get_selected_run_id() -> int | None:
    """Return the run id in the `run` query parameter, which survives a reload and can be shared."""
    text = st.query_params.get("run", "")
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else None


def set_selected_run_id(run_id: int | None) -> None:
    st.query_params.from_dict({} if run_id is None else {"run": str(run_id)})
