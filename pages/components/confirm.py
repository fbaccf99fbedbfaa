"""The confirmation prompt for destructive actions."""

import streamlit as st


def confirm_action(label: str, warning: str, action: str, *, key: str, icon: str | None = None) -> bool:
    """Draw a popover `label` that shows `warning`, and return whether its `action` button was clicked.

    `warning` and `key` must identify the object, so that a second click cannot apply to the object that replaces it.
    """
    with st.popover(label, icon=icon, key=f"ask-{key}"):
        st.write(warning)
        return st.button(action, key=f"confirm-{key}", type="primary")
