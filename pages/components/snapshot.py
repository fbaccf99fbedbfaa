"""Caches a large table across reruns. A page switch, Refresh or an edit invalidates the cache."""

from collections.abc import Callable, Hashable

import streamlit as st

from pages.components.audio_sources import get_or_compute_in_session
from ser.workflows.labels.results import StudyResults, load_study_results, read_study_progress
from ser.workflows.labels.study import Study

_LARGE_STUDY_VOTE_THRESHOLD = 20_000


def load_snapshot[T](key: Hashable, read: Callable[[], T], *, use_cache: bool) -> T:
    with st.container(), st.spinner("Reading the store…"):
        return get_or_compute_in_session("snapshot", key, read) if use_cache else read()


def invalidate_snapshot() -> None:
    st.session_state.pop("snapshot", None)


def load_results_snapshot(study: Study) -> StudyResults:
    is_large = read_study_progress(study).vote_count >= _LARGE_STUDY_VOTE_THRESHOLD
    if is_large:
        st.caption("This study is large, so new votes join these results when you press Refresh.")
    return load_snapshot(
        (study.slug, study.state, study.design), lambda: load_study_results(study), use_cache=is_large
    )
