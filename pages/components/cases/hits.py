"""Shows the saved calls that a search or a new call matches. Each plays from its match."""

from collections.abc import Sequence

import streamlit as st

from pages.components.access import build_app_url
from pages.components.text import escape_markdown
from ser.audio.spans import format_timestamp
from ser.workflows.cases.search import CaseHit

CASES_PAGE = "pages/cases.py"


def build_playback_url(call_id: int) -> str:
    """Return the URL of a saved call's audio. Its route checks for the admin on each request."""
    return build_app_url(f"admin/calls/{call_id}.mp3")


def show_case_link(case_id: int, label: str, **query: object) -> None:
    """Draw a link to a case. `label` is plain text."""
    st.page_link(
        CASES_PAGE,
        label=escape_markdown(label),
        icon=":material/folder_open:",
        query_params={name: str(value) for name, value in {"case": case_id, **query}.items()},
    )


def show_hits(hits: Sequence[CaseHit], *, show_scores: bool = True) -> None:
    for hit in hits:
        with st.container(border=True, gap="xsmall"):
            show_case_link(hit.case_id, hit.title, call=hit.call_id, t=int(hit.start_s))
            details = [f"At {format_timestamp(hit.start_s)} in {hit.file}"]
            if show_scores:
                details.append(f"similarity {hit.score:.2f}")
            st.caption(escape_markdown(" · ".join(details)))
            if hit.text:
                st.markdown(f"“{escape_markdown(hit.text)}”")
            st.audio(build_playback_url(hit.call_id), "audio/mpeg", int(hit.start_s), alt=hit.file)
