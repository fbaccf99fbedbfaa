"""The dashboard's Payment tab: participant ids by outcome, for the recruitment platform."""

import streamlit as st

from pages.components.access import build_app_url
from pages.components.snapshot import load_results_snapshot
from ser.crowd.platforms import OUTCOMES
from ser.workflows.labels.outcomes import WORKING
from ser.workflows.labels.study import Study
from ser.workflows.studies import payments

_OUTCOME_DESCRIPTIONS = {
    "finished": "Paste these ids into Prolific's bulk approval.",
    "screened_out": "They failed the headphone test twice. Pay them for the time that it took.",
    "turned_away": "There was nothing for them to do.",
    "left": "They stopped, or did nothing for half an hour, with work left to do.",
    "careless": "Statistics alone are no reason to refuse pay. Look at their work in the Listeners tab.",
}


def show_payment(study: Study) -> None:
    participants = load_results_snapshot(study).listeners
    if participants.empty:
        st.info("Nobody has come yet. Each person's outcome will be listed here.")
        return
    if working_count := int((participants.outcome == WORKING).sum()):
        st.caption(f"Still at work, and in no list yet: {working_count:,}.")
    has_prolific = (participants.platform == "prolific").any()
    for outcome in OUTCOMES:
        outcome_rows = participants[participants.outcome == outcome]
        if outcome_rows.empty:
            continue
        st.subheader(f"{OUTCOMES[outcome]}: {len(outcome_rows):,}", anchor=False)
        if outcome != "finished" or has_prolific:
            st.caption(_OUTCOME_DESCRIPTIONS[outcome])
        flagged_count = 0
        if outcome == "finished":
            flagged_count = int(
                ((outcome_rows.flagged | outcome_rows.excluded) & ~outcome_rows.reviewed).sum()
            )
        if flagged_count:
            st.warning(
                f"Flagged as careless, but still listed: {flagged_count:,}. "
                "To take someone off this list, press Exclude in the Listeners tab."
            )
        if ids := payments.format_worker_ids(outcome_rows):
            st.code(ids, language=None, wrap_lines=True)
        listed_count = len(ids.split(",")) if ids else 0
        if unlisted_count := len(outcome_rows) - listed_count:
            st.caption(
                f"Without an id that a platform takes: {unlisted_count:,}. Find them by their codes in outcomes.csv."
            )
    st.write(
        "payments.csv has those who finished, and outcomes.csv everyone. They hold ids: do not publish them."
    )
    with st.container(horizontal=True):
        for name in ("payments.csv", "outcomes.csv"):
            st.link_button(
                name, build_app_url(f"admin/exports/{study.slug}/{name}"), icon=":material/download:"
            )
