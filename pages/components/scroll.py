"""Scrolls the page to its top."""

import secrets

import streamlit as st

# Scrolling before the next frame would force an additional layout of the whole page.
_SCRIPT = "requestAnimationFrame(() => document.querySelector('[data-testid=stMain]').scrollTo(0, 0))"


def scroll_to_top_on_change(key: str, selection: object) -> None:
    """Scroll to the top whenever `selection` changes, because an item selected further down is shown there."""
    if st.session_state.get(f"shown-{key}", selection) != selection:
        # The random comment makes the script unique, so that the browser runs it again.
        st.session_state[f"scroll-{key}"] = f"{_SCRIPT} // {secrets.token_hex(4)}"
    st.session_state[f"shown-{key}"] = selection
    with st.container(key=f"unseen-{key}"):
        if script := st.session_state.get(f"scroll-{key}", ""):
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
