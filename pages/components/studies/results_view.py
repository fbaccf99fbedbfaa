"""The dashboard's Results tab: progress, agreement, and votes compared with intended and model answers."""

import html
import math

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.components.snapshot import load_results_snapshot
from pages.components.studies.groups import show_groups
from pages.components.text import escape_markdown, format_count
from ser.crowd.pairing import SYSTEM_COLUMNS
from ser.workflows.labels.results import StudyResults, read_study_progress
from ser.workflows.labels.study import Study
from ser.workflows.labels.vote_aggregation import VoteAggregation
from ser.workflows.studies.export import escape_table_formulas
from ser.workflows.studies.groups import list_group_columns

_REFERENCE_LABELS = {"intended": "the intended answer", "model": "the model's answer"}


def show_study_results(study: Study) -> None:
    study_progress = read_study_progress(study)
    min_total_votes = study_progress.vote_count + study_progress.votes_needed
    item_noun = "pair" if study.design.is_pairwise else "clip"
    st.progress(
        study_progress.vote_count / max(min_total_votes, 1),
        f"{study_progress.complete_clip_count:,} of {format_count(study_progress.clip_count, item_noun)} complete, "
        f"with {study_progress.vote_count:,} of at least {format_count(min_total_votes, 'vote')}",
    )
    with st.container(horizontal=True):
        st.metric("Votes", f"{study_progress.vote_count:,}")
        st.metric(
            "Still needed", f"{study_progress.votes_needed:,}", help="Disputed clips will ask for more."
        )
        st.metric("Listeners", f"{study_progress.listener_count:,}")
        st.metric("Finished", f"{study_progress.finished_listener_count:,}")
    if not study_progress.vote_count:
        st.info("No votes yet. Once the study is open, send its link to listeners.")
        return
    results = load_results_snapshot(study)
    column = _select_group_column(results)
    for question in study.design.list_questions():
        st.subheader(escape_markdown(question.title), anchor=False)
        if question.kind == "text":
            _show_texts(results, question.key)
            continue
        aggregation = results.aggregations[question.key]
        if column:
            show_groups(results, question, column)
        _show_alpha(aggregation, study)
        for reference in _REFERENCE_LABELS if question.kind == "choice" else ():
            table = aggregation.compute_confusion_matrix(reference)
            if not table.empty:
                _show_confusion(table, _REFERENCE_LABELS[reference], f"{question.key}-{reference}")
        if not column and (question.kind != "choice" or aggregation.reference_labels.isna().all(axis=None)):
            _show_totals(aggregation)


def _select_group_column(results: StudyResults) -> str | None:
    if not results.aggregations:
        return None
    columns = list_group_columns(results)
    if not columns:
        return None
    design = results.study.design
    # An emotion study's directories name the intended emotions, not systems, so it has no default grouping.
    compares_systems = "emotion" not in design.questions and (
        design.compare_by or columns[0] in SYSTEM_COLUMNS
    )
    key = f"by-{results.study.slug}"
    return st.selectbox(
        "Group the clips by", columns, 0 if compares_systems else None, placeholder="Choose a column", key=key
    )


def _show_texts(results: StudyResults, key: str) -> None:
    votes = results.votes[(results.votes.status == "counted") & ~results.votes.excluded]
    text_votes = votes[votes[key].fillna("") != ""]
    table = pd.DataFrame({"Answer": text_votes[key], "Clip": text_votes["item"].map(results.items["clip"])})
    if table.empty:
        st.write("Nobody has written anything yet.")
    else:
        st.dataframe(escape_table_formulas(table), hide_index=True)


def _show_totals(aggregation: VoteAggregation) -> None:
    totals = zip(aggregation.question.options.values(), aggregation.counts.sum(axis=0), strict=True)
    st.write(
        "Votes: "
        + " · ".join(f"{escape_markdown(option_label)} **{votes:,.0f}**" for option_label, votes in totals)
    )


def _show_alpha(aggregation: VoteAggregation, study: Study) -> None:
    alpha, low, high = aggregation.alpha
    if math.isnan(alpha):
        st.write("Krippendorff's alpha needs clips with two votes or more, and answers that differ.")
        return
    interval = f" (95 % interval {low:.2f} to {high:.2f})" if low < high else ""
    st.write(f"Krippendorff's alpha is **{alpha:.2f}**{interval}, where 1 is full agreement and 0 is chance.")
    if study.design.stopping != "fixed":
        st.caption(
            "Stopping early gives disputed clips more of the votes, so a full panel's alpha would differ."
        )


def _show_confusion(table: pd.DataFrame, reference_label: str, key: str) -> None:
    match_count = sum(table.loc[answer, answer] for answer in table.index.intersection(table.columns))
    st.write(f"**{match_count / table.to_numpy().sum():.0%}** of the votes match {reference_label}.")
    figure = go.Figure(
        go.Heatmap(
            z=table.div(table.sum(axis=1), axis=0) * 100,
            x=[html.escape(name) for name in table.columns],
            y=[html.escape(name) for name in table.index],
            customdata=table,
            texttemplate="%{z:.0f}",
            hovertemplate="%{y}, heard as %{x}: %{customdata} votes<extra></extra>",
            colorscale=[[0, "rgba(23, 140, 154, 0.06)"], [1, "rgba(23, 140, 154, 0.85)"]],
            textfont={"color": "#e8eeee" if st.context.theme.type == "dark" else "#1c2628"},
            zmin=0,
            zmax=100,
            showscale=False,
            xgap=2,
            ygap=2,
        )
    )
    figure.update_layout(
        height=130 + 34 * max(len(table), 2),
        margin={"t": 0, "r": 0},
        xaxis={"title": "Listeners' votes (% of the row)", "type": "category", "fixedrange": True},
        yaxis={
            "title": reference_label.removeprefix("the ").capitalize(),
            "type": "category",
            "autorange": "reversed",
            "fixedrange": True,
        },
    )
    st.plotly_chart(figure, config={"displayModeBar": False}, key=key)
