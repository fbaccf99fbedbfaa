"""The dashboard's Clips tab: consensus labels, rulings on disputed clips, and gold and practice roles."""

from collections.abc import Callable
from typing import Any, Literal

import pandas as pd
import streamlit as st

from pages.components.access import build_clip_url
from pages.components.add_to_study import format_added_notice
from pages.components.snapshot import invalidate_snapshot, load_results_snapshot
from pages.components.studies.create import select_corpora
from pages.components.text import escape_markdown, format_count, rerun_with_notice
from ser.crowd.questions import SEPARATOR
from ser.workflows.labels.results import StudyResults
from ser.workflows.labels.study import Study
from ser.workflows.labels.vote_aggregation import VoteAggregation
from ser.workflows.studies import items, manage
from ser.workflows.studies.export import escape_table_formulas

_MAX_SELECTABLE_CLIPS = 500
_ROLES: dict[Literal["clip", "gold", "practice"], str] = {
    "clip": "To be labelled",
    "gold": "Gold",
    "practice": "Practice",
}
_COLUMN_TITLES = {
    "dawid_skene": "Dawid–Skene",
    "cant_tell": "Can't tell",
    "sd": "Deviation",
    "reports": "Reported broken",
}


def show_clips(study: Study) -> None:
    results = load_results_snapshot(study)
    titles = {key: aggregation.question.title for key, aggregation in results.aggregations.items()}
    if titles:
        question = st.selectbox("Question", titles, 0, titles.__getitem__) if len(titles) > 1 else min(titles)
        _show_table(results, results.aggregations[question])
    else:
        st.write(
            f"The study has {format_count(len(results.items), 'clip')}. What listeners wrote is in the Results tab."
        )
    with st.expander("Add clips"):
        corpora = select_corpora(f"more-{study.slug}")
        if st.button("Add to the study", disabled=not corpora):
            invalidate_snapshot()
            added = manage.add_clips(study.slug, manage.list_approved_clip_ids(corpora))
            rerun_with_notice(format_added_notice(added, study.slug))


def _show_table(results: StudyResults, aggregation: VoteAggregation) -> None:
    slug = results.study.slug
    table = results.items[["clip", "other_clip", "role"]].join(aggregation.table).join(results.items.reports)
    table.insert(
        3, "right_answer", [answers.get(aggregation.question.key) for answers in results.items.right]
    )
    row_filters = {
        "Disputed": aggregation.find_disputed_items(),
        "Reported broken": table.reports > 0,
        "Gold and practice": table.role != "clip",
        "All": table.role.notna(),
    }
    view = st.pills("Show", list(row_filters), default="All", required=True, wrap=True, key=f"view-{slug}")
    table = table[row_filters[view or "All"]]
    if search := st.text_input("Find a clip by name", key=f"search-{slug}"):
        table = table[table["clip"].str.contains(search, case=False, regex=False)]
    st.caption(format_count(len(table), "clip"))
    if not table.empty:
        display_table = escape_table_formulas(table.dropna(axis=1, how="all").round(2))
        display_table = display_table.rename(
            columns=lambda name: _COLUMN_TITLES.get(name, name.replace("_", " ").capitalize())
        )
        st.dataframe(display_table, hide_index=True, placeholder="")
        selectable_rows = table[["clip", "other_clip"]].head(_MAX_SELECTABLE_CLIPS).itertuples()
        names = {
            item_id: " and ".join(filter(pd.notna, clip_names)) for item_id, *clip_names in selectable_rows
        }
        item_id = st.selectbox(
            "Hear and change a clip", list(names), index=None, format_func=names.__getitem__
        )
        if item_id is not None:
            _show_item(results, aggregation, item_id)


def _show_item(results: StudyResults, aggregation: VoteAggregation, item_id: int) -> None:
    item, question = results.items.loc[item_id], aggregation.question
    vote_counts = dict(
        zip(question.options, aggregation.counts[results.items.index.get_loc(item_id)], strict=True)
    )
    with st.container(border=True):
        for clip_id in filter(pd.notna, [item.clip_id, item.other_clip_id]):
            st.audio(build_clip_url(int(clip_id)), alt="The clip")
        role = st.radio(
            "Use",
            list(_ROLES),
            list(_ROLES).index(item.role),
            format_func=_ROLES.__getitem__,
            horizontal=True,
            key=f"role-{item_id}",
        )
        stored_answers = item.settled if role == "clip" else item.right or item.intended
        current_answer = question.parse_answer(stored_answers.get(question.key))
        is_multiple_choice = question.kind == "choices"
        pills: Callable[..., Any] = st.pills
        selection = pills(
            "Your ruling (with none, the votes decide)" if role == "clip" else "The right answer",
            list(question.options),
            selection_mode="multi" if is_multiple_choice else "single",
            default=current_answer
            and (current_answer.split(SEPARATOR) if is_multiple_choice else current_answer),
            format_func=lambda option: escape_markdown(
                f"{question.options[option]} ({format_count(round(vote_counts[option]), 'vote')})"
            ),
            key=f"answer-{item_id}-{question.key}-{role}",
            wrap=True,
        )
        answer = (SEPARATOR.join(selection) if is_multiple_choice else selection) or None
        if st.button("Save", type="primary", key=f"save-{item_id}"):
            items.set_role(item_id, role, {question.key: answer})
            if role == "clip":
                items.set_ruling(item_id, question.key, answer)
            invalidate_snapshot()
            rerun_with_notice("Saved.")
