"""Tells the user about the transcription model's download, while the model is not on the machine."""

from collections.abc import Callable

import streamlit as st

from pages.components.access import get_server_url, is_admin
from ser.web.address import is_loopback_url
from ser.workflows.analysis.transcription import find_pending_download_size


def add_download_size(label: str) -> str:
    """Return the `label` of a button that transcribes, with the size of the download that a click starts."""
    size = find_pending_download_size()
    return f"{label} (downloads a {size} model)" if size else label


def show_transcribe_button(label: str, on_click: Callable[[], None], help_text: str | None = None) -> None:
    """Draw a button that transcribes. A visitor of a server that other machines reach cannot start the download."""
    if find_pending_download_size() is None or is_admin() or is_loopback_url(get_server_url()):
        st.button(add_download_size(label), icon=":material/subtitles:", help=help_text, on_click=on_click)
    else:
        st.caption(
            "This server has no transcription model yet, so there are no transcripts or cues from the words. "
            "The admin can download it here, after signing in."
        )


def format_download_progress() -> str | None:
    """Return the status of a transcription that waits for the download, or None if the model is local."""
    size = find_pending_download_size()
    return f"Downloading the transcription model ({size}). This can take a few minutes…" if size else None
