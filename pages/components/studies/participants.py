"""The dashboard's participants: search, quality scores and exclusion."""

from typing import Any

import pandas as pd
import streamlit as st

from pages.components.access import build_public_url, make_admin_callback
from pages.components.snapshot import invalidate_snapshot, load_results_snapshot
from pages.components.text import escape_markdown, format_count
from ser.workflows.labels.outcomes import ANNOTATING
from ser.workflows.labels.results import StudyResults
from ser.workflows.labels.study import Study
from ser.workflows.studies import exclusion, listeners
from ser.workflows.studies.export import escape_table_formulas

_NumberColumn = st.column_config.NumberColumn
_SPEAKER_COLUMNS = {"recordings": "Recordings", "age_group": "Age", "sex": "Sex", "language": "Language"}


def show_participants(study: Study) -> None:
    results = load_results_snapshot(study)
    participants = results.listeners.reset_index()
    if participants.empty:
        st.info("Nobody has begun the study yet.")
        return
    is_annotator = participants.stage == ANNOTATING
    participants["worker_id"] = participants.worker_id.mask(
        is_annotator, participants.worker_id.astype("string").str[1:-1]
    )
    if flagged_pseudonyms := list(
        participants.listener[participants.flagged & ~participants.excluded & ~participants.reviewed]
    ):
        st.warning(
            f"{format_count(len(flagged_pseudonyms), 'listener')} flagged as careless. "
            "Excluding them asks for new votes in place of theirs, and can be undone."
        )
        st.button(
            "Exclude the flagged listeners",
            on_click=make_admin_callback(_set_excluded, flagged_pseudonyms, True),
        )
    if search := st.text_input("Find by worker id, code or pseudonym", key=f"find-{study.slug}").strip():
        names = participants[["worker_id", "submission_id", "code", "listener"]].astype("string")
        participants = participants[
            names.apply(lambda column: column.str.contains(search, case=False, regex=False)).any(axis=1)
        ]
        if participants.empty:
            st.info("Nobody here has that id or code. People who withdrew or did not agree leave no record.")
            return
    _show_table(results, participants)

    names = {
        row.listener: " · ".join(filter(pd.notna, [row.worker_id, row.listener]))
        for row in participants.itertuples()
    }
    selected_pseudonym = participants.listener.item() if search and len(participants) == 1 else None
    selected_pseudonym = selected_pseudonym or st.selectbox(
        "Look at one person", names, None, names.__getitem__, key=f"person-{study.slug}"
    )
    if selected_pseudonym:
        with st.container(border=True):
            _show_participant(
                results, participants.set_index("listener").loc[selected_pseudonym], names[selected_pseudonym]
            )


def _show_table(results: StudyResults, participants: pd.DataFrame) -> None:
    weight_columns = {
        f"weight_{key}": _NumberColumn(
            f"Weight: {aggregation.question.title}",
            format="%.2f",
            help="Falls from 1 when their votes ignore the clips.",
        )
        for key, aggregation in results.aggregations.items()
    }
    listener_columns = {
        "answered": "Answers",
        **weight_columns,
        "gold_score": _NumberColumn(
            "Gold score", format="percent", help="The share of gold clips answered rightly."
        ),
        "agreement": _NumberColumn(
            "Agreement", format="percent", help="The share of others' votes that match theirs."
        ),
        "median_s": _NumberColumn("Seconds a clip", format="%.1f", help="The median, listening included."),
        "reported_broken": "Reported broken",
        "flagged_for": "Flagged",
    }
    columns: dict[str, Any] = {"worker_id": "Worker id", "listener": "Pseudonym", "outcome": "Outcome"}
    columns |= (_SPEAKER_COLUMNS if results.study.design.prompts else listener_columns) | {"code": "Own code"}
    table = participants[list(columns)].round(2).replace({"flagged_for": {"": None}})
    table["outcome"] = table.outcome.str.replace("_", " ")
    # Escape formulas, because st.dataframe has a built-in CSV download.
    table = escape_table_formulas(table.dropna(axis=1, how="all"))
    st.dataframe(table, column_config=columns, hide_index=True, placeholder="")


def _show_participant(results: StudyResults, participant: pd.Series, name: str) -> None:
    study = results.study
    votes = results.votes[results.votes.listener == participant.name]
    work_summary = (
        format_count(participant.recordings, "recording")
        if study.design.prompts
        else format_count(participant.answered, "answer")
    )
    status_note = f" Flagged: {escape_markdown(participant.flagged_for)}." if participant.flagged else ""
    if participant.excluded:
        status_note += " Their votes are excluded."
    st.write(
        f"**{escape_markdown(name)}**: {participant.outcome.replace('_', ' ')}, with {work_summary}.{status_note}"
    )
    if broken_clips := list(votes["item"][votes.status == "broken"].map(results.items["clip"])):
        ellipsis = "…" if len(broken_clips) > 10 else ""
        st.write(f"Reported as broken: {escape_markdown(', '.join(broken_clips[:10]))}{ellipsis}")
    if not study.design.prompts:
        with st.container(horizontal=True):
            if participant.excluded or participant.outcome == "careless":
                st.button(
                    "Accept their work",
                    on_click=make_admin_callback(_set_excluded, [participant.name], False),
                )
            if not participant.excluded or participant.outcome == "finished":
                st.button("Exclude", on_click=make_admin_callback(_set_excluded, [participant.name], True))
    if participant.stage != ANNOTATING and (key := listeners.get_private_key(str(participant.name))):
        st.caption(
            "If they have lost their browser, send them their private link. It lets its holder withdraw them."
        )
        st.code(build_public_url("listen", study=study.slug, key=key), language=None, wrap_lines=True)


def _set_excluded(pseudonyms: list[str], excluded: bool) -> None:
    for pseudonym in pseudonyms:
        exclusion.set_excluded(pseudonym, excluded)
    invalidate_snapshot()
