"""Shows a domain error as a message when it is raised outside a page's script: in a callback, fragment or dialog."""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st
from streamlit.runtime.state import SessionState

from pages.components.text import escape_markdown, show_error
from ser.errors import EarmarkError
from ser.runtime.memory import translate_memory_errors

_STATE_KEY = "callback-error"


@cache
def install_callback_error_handler() -> None:
    """Catch `EarmarkError` in the method through which Streamlit dispatches every widget's and component's callback.

    The public `on_script_error` hook is too late for callbacks: Streamlit has already abandoned the run, and the
    browser then clears the page along with any unsubmitted input.
    """
    dispatch = SessionState._run_callback_and_record_rerun

    def dispatch_with_handler(self: SessionState, votes: Any, run: Callable[[], None]) -> None:
        dispatch(self, votes, lambda: _run_callback(run))

    SessionState._run_callback_and_record_rerun = dispatch_with_handler  # type: ignore[method-assign]


def _run_callback(callback: Callable[[], None]) -> None:
    try:
        with translate_memory_errors():
            callback()
    except EarmarkError as error:
        st.session_state[_STATE_KEY] = str(error)
        # A fragment's callback reruns only that fragment, which would not call show_callback_error.
        st.rerun()


def show_callback_error() -> None:
    """Show the last callback's error as a toast, which is visible wherever the page is scrolled to."""
    if message := st.session_state.pop(_STATE_KEY, None):
        st.toast(escape_markdown(message), icon=":material/error:", duration="long")


def handle_script_error(error: Exception) -> bool:
    """Show an `EarmarkError` from a fragment or dialog in its place. Return whether `error` was handled."""
    if not isinstance(error, EarmarkError):
        return False
    show_error(error)
    return True
