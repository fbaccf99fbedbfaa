"""Restores a page's query parameters, which Streamlit clears at each page switch."""

import secrets
from typing import NoReturn
from urllib.parse import urlencode

import streamlit as st

# True during the first run after a page switch. Set by the app's entry point.
IS_PAGE_ENTRY = "is-page-entry"
# Outlasts the first run, which a second click can interrupt before the browser has the query.
_IS_RESTORE_PENDING = "is-query-restore-pending"


def is_page_entry() -> bool:
    return bool(st.session_state.get(IS_PAGE_ENTRY))


def save_query_params(page_name: str) -> None:
    """Record the current query parameters for `restore_query_params`."""
    st.session_state[_IS_RESTORE_PENDING] = False
    st.session_state[f"query-params-{page_name}"] = {
        name: st.query_params.get_all(name) for name in st.query_params
    }


def restore_query_params(page_name: str) -> None:
    """On entering a page through a URL with no query, rerun it with the saved one. Call before any widget."""
    if is_page_entry():
        st.session_state[_IS_RESTORE_PENDING] = True
    saved_params = st.session_state.get(f"query-params-{page_name}")
    if saved_params and st.session_state.get(_IS_RESTORE_PENDING) and not st.query_params:
        _replace_url_query(saved_params)


def _replace_url_query(query_params: dict[str, list[str]]) -> NoReturn:
    """Replace the query of the browser's current history entry, and rerun the page with it.

    Writing to `st.query_params` would push a second entry, so that Back would open the page without its query.
    """
    # Streamlit reruns from the URL on `popstate`, which also resets the widgets that are bound to it.
    script = (
        f'history.replaceState(null, "", "?{urlencode(query_params, doseq=True)}");'
        'dispatchEvent(new PopStateEvent("popstate"));'
    )
    # The browser runs a script again only if its text has changed.
    st.html(f"<script>{script} // {secrets.token_hex(4)}</script>", unsafe_allow_javascript=True)
    st.stop()
