"""Tells the admin which saved cases share a new call's recording, script or voice."""

from collections.abc import Mapping

import streamlit as st

from pages.components.cases.hits import show_hits
from pages.components.cases.save_form import list_saved_case_ids
from pages.components.text import escape_markdown
from ser.analysis.call_grouping import VOICE_CAVEAT
from ser.analysis.call_profile import CallProfile, MatchKind
from ser.analysis.conditions import join_phrases
from ser.models.bundle import ModelBundle
from ser.workflows.cases.search import CaseHit, find_related_calls

_MAX_HITS = 5
# The case that the call was just saved in can take several places.
_SEARCH_LIMIT = 50

type RelatedCalls = Mapping[MatchKind, list[CaseHit]]


def search_related_calls(profile: CallProfile, bundle: ModelBundle) -> RelatedCalls:
    return find_related_calls(profile, bundle, _SEARCH_LIMIT)


def exclude_current_recording(related: RelatedCalls, audio_key: str) -> RelatedCalls:
    """Return the kinds that have hits, without the cases in which this session saved the audio with `audio_key`."""
    current_case_ids = list_saved_case_ids(audio_key)
    filtered = {
        kind: [hit for hit in hits if hit.case_id not in current_case_ids] for kind, hits in related.items()
    }
    return {kind: hits for kind, hits in filtered.items() if hits}


def show_related_calls(related: RelatedCalls, key: str) -> None:
    if not related:
        return
    best_hit = next(iter(related.values()))[0]
    label = (
        f"Saved cases share its **{join_phrases(list(related))}**, such as {escape_markdown(best_hit.title)}"
    )
    with st.expander(label, icon=":material/link:", key=f"related-{key}", on_change="rerun") as expander:
        if not expander.open:
            return
        for kind, hits in related.items():
            st.markdown(f"**Same {kind}**" + (f": the closest {_MAX_HITS}" if len(hits) > _MAX_HITS else ""))
            if kind == "voice":
                st.caption(VOICE_CAVEAT)
            show_hits(hits[:_MAX_HITS])
