"""Searches the cases by words, by voice or by recording, and lists them while there is no query."""

import math
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime
from typing import Any

import streamlit as st

from pages.components.access import get_visible_bundle
from pages.components.audio_sources import RECORD, UPLOAD, select_audio_inputs
from pages.components.cases.hits import show_case_link, show_hits
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown, format_count
from ser.analysis.call_grouping import VOICE_CAVEAT
from ser.workflows.cases import search, storage
from ser.workflows.cases.search import CaseHit

_WORDS = "Words"
_VOICE = "Voice"
_RECORDING = "Recording"
_PAGE_SIZE = 10
_MAX_NOTES_PREVIEW_LENGTH = 200


def format_case_details(case: storage.CaseSummary) -> str:
    saved_at = datetime.fromtimestamp(case.created_at, UTC)
    return f"Case {case.id} · {format_count(len(case.files), 'call')} · saved {saved_at:%Y-%m-%d %H:%M} UTC"


def _bind_to_query(name: str, options: Sequence[str] = ()) -> dict[str, Any]:
    """Return the arguments of a widget whose value is the query parameter `name`. The first option is the default.

    Streamlit's `bind` removes the parameter when a case opens, in a second history entry that Back would stop at.
    """
    value = st.query_params.get(name, "")
    if options and value not in options:
        value = options[0]
    # An assignment would replace text that the user is typing.
    if st.session_state.get(name) != value:
        st.session_state[name] = value
    return {"key": name, "on_change": lambda: st.query_params.update({name: st.session_state[name]})}


def show_search(case_count: int) -> None:
    kinds = [_WORDS, _VOICE, _RECORDING]
    kind = st.segmented_control("Search by", kinds, required=True, **_bind_to_query("by", kinds))
    if kind == _WORDS:
        text = st.text_input(
            "Words in a call, a title or notes", placeholder="gift card", **_bind_to_query("words")
        )
        if text.strip():
            _show_results(text, lambda limit: search.search_text(text, limit), show_scores=False)
        else:
            _show_case_list(case_count)
        return
    st.caption(
        VOICE_CAVEAT if kind == _VOICE else "Finds the same audio after a codec, noise or a cut. 3 s can do."
    )
    if not (audio_inputs := select_audio_inputs("case-query", source_names=(UPLOAD, RECORD))):
        return
    [audio] = audio_inputs
    bundle = get_visible_bundle()

    def find_hits(limit: int) -> list[CaseHit]:
        return run_cached_job(
            "case-hits",
            (kind, audio.key, limit, storage.get_cases_revision()),
            lambda progress: (
                search.search_recording_voices(audio.decode_recording(), bundle, limit, progress)
                if kind == _VOICE
                else search.search_recording(audio.decode_recording(), limit)
            ),
            "Searching…",
        )

    _show_results((kind, audio.key), find_hits)


def _show_results(
    query: Hashable, find_hits: Callable[[int], list[CaseHit]], *, show_scores: bool = True
) -> None:
    limit_key = f"case-limit-{hash(query)}"
    limit = st.session_state.get(limit_key, _PAGE_SIZE)
    hits = find_hits(limit + 1)
    if not hits:
        st.info("No saved call matches.", icon=":material/search_off:")
        return
    has_more = len(hits) > limit
    st.write(f"More than {limit:,} matching calls" if has_more else format_count(len(hits), "matching call"))
    show_hits(hits[:limit], show_scores=show_scores)
    if has_more:
        st.button("Show more", on_click=st.session_state.update, args=[{limit_key: 2 * limit}])


def _show_case_list(case_count: int) -> None:
    st.write(f"{format_count(case_count, 'case')}, newest first")
    page_count = math.ceil(case_count / _PAGE_SIZE)
    cards = st.container()
    page = st.pagination(page_count, key="case-page") if page_count > 1 else 1
    for case in storage.list_cases((page - 1) * _PAGE_SIZE, _PAGE_SIZE):
        with cards.container(border=True, gap="xsmall"):
            show_case_link(case.id, case.title)
            st.caption(format_case_details(case))
            if case.notes:
                ellipsis = "…" if len(case.notes) > _MAX_NOTES_PREVIEW_LENGTH else ""
                st.markdown(escape_markdown(case.notes[:_MAX_NOTES_PREVIEW_LENGTH] + ellipsis))
