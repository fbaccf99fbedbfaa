"""Formats text for pages. Labels and messages are Markdown, so users' text must be escaped."""

import re
from datetime import UTC, datetime

import streamlit as st

from ser.errors import EarmarkError

# Screen readers speak the escapes in a widget's label, so punctuation with no meaning in Markdown is not escaped.
_PUNCTUATION = re.compile(r"(?![,?'])[!-/:-@\[-`{-~]")
# Links, icons and emoji are detected after escapes are resolved, so an invisible word joiner breaks them up.
_AUTOLINK_TRIGGER = re.compile(r"(:(?=\S)|@|www(?=\.))", re.IGNORECASE)
_MAX_SHORT_NOTICE_LENGTH = 80


def escape_markdown(text: str) -> str:
    """Return Markdown that renders `text` literally, on one line."""
    single_line = " ".join(text.split())
    without_autolinks = _AUTOLINK_TRIGGER.sub("\\1\u2060", single_line)
    return _PUNCTUATION.sub(r"\\\g<0>", without_autolinks)


def show_error(error: EarmarkError) -> None:
    st.error(escape_markdown(str(error)), icon=":material/error:")


def rerun_with_notice(message: str) -> None:
    """Rerun the page and then show `message` as a toast. A toast created before a rerun would be lost."""
    st.session_state["notice"] = message
    st.rerun()


def show_notice() -> None:
    if message := st.session_state.pop("notice", None):
        st.toast(message, duration="long" if len(message) > _MAX_SHORT_NOTICE_LENGTH else "short")


def format_utc_time(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d at %H:%M} UTC"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
