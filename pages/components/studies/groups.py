"""A question's results grouped by a metadata column: means with intervals, and pairwise comparisons."""

from functools import partial
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.components import figures
from pages.components.audio_sources import get_or_compute_in_session
from pages.components.text import escape_markdown, format_count
from ser.crowd.questions import Question
from ser.workflows.labels.results import StudyResults
from ser.workflows.studies import groups
from ser.workflows.studies.export import escape_table_formulas, to_csv

_MAX_LISTED_COMPARISONS = 6


def show_groups(results: StudyResults, question: Question, column: str) -> None:
    option = None
    key = f"{results.study.slug}-{question.key}"
    if question.kind in ("choice", "choices"):
        option = st.selectbox(
            "Share of votes for", question.options, 0, question.options.__getitem__, key=key
        )
    grouped = get_or_compute_in_session(
        f"grouped-{question.key}",
        (results, column, option),
        partial(groups.compute_group_statistics, results, question.key, column, option),
    )
    if grouped.means.empty:
        return
    if question.is_scale:
        axis_title = "Mean rating"
    elif question.kind == "preference":
        axis_title = "Preferred (%)"
    else:
        axis_title = "Votes (%)"
    means = grouped.means.copy()
    comparisons = grouped.comparisons.copy()
    if not question.is_scale:
        means[["mean", "low", "high"]] *= 100
        comparisons[["estimate", "low", "high"]] *= 100
    axis_range = (1, len(question.options)) if question.is_scale else (0, 100)
    digits = 2 if question.is_scale else 0
    figures.show_figure(
        _plot_means(means, axis_title, axis_range, digits), key=f"plot-{key}", height=90 + 52 * len(means)
    )
    unlabelled_count = sum(column not in labels for labels in results.clips.values())
    exclusions = []
    if unlabelled_count:
        exclusions.append(f"{format_count(unlabelled_count, 'clip')} with no {escape_markdown(column)}")
    if (results.items.role != "clip").any():
        exclusions.append("gold and practice clips")
    if results.aggregations[question.key].table.settled.notna().any():
        exclusions.append("your rulings")
    if exclusions:
        st.caption(f"Not counted here: {'; '.join(exclusions)}.")
    if means.low.isna().any():
        st.caption("An interval needs at least two listeners and two clips.")
    st.markdown(
        "\n".join(
            f"- {_format_comparison(row, question, digits)}"
            for row in comparisons.dropna().head(_MAX_LISTED_COMPARISONS).itertuples()
        )
    )
    with st.expander("The numbers"):
        pairing_note = (
            f" Clips with the same {escape_markdown(grouped.matched_by)} are paired."
            if grouped.matched_by
            else ""
        )
        st.caption(
            f"95 % intervals allow for listeners and clips; p is adjusted by Holm's method.{pairing_note}"
        )
        for name, display_table, table in (
            ("means", means, grouped.means),
            ("comparisons", comparisons, grouped.comparisons),
        ):
            st.dataframe(escape_table_formulas(display_table.round(3)), hide_index=True, placeholder="")
            file_name = f"{name}.csv"
            st.download_button(
                file_name, to_csv(table), file_name, "text/csv", f"{name}-{key}", on_click="ignore"
            )


def _format_comparison(row: Any, question: Question, digits: int) -> str:
    first = f"**{escape_markdown(row.first)}**"
    second = f"**{escape_markdown(row.second)}**"
    value = f"{row.estimate:.{digits}f}"
    interval = f"{row.low:.{digits}f} to {row.high:.{digits}f}"
    if question.kind == "preference":
        statement = f"{first} is preferred to {second} {value} % of the time"
    else:
        statement = f"{first} is {value} {'' if question.is_scale else 'points '}above {second}"
    p_value_text = "p < 0.001" if row.p < 0.001 else f"p = {row.p:.3f}"
    return f"{statement} ({interval}; {p_value_text}){'.' if row.p < 0.05 else ', which could be chance.'}"


def _plot_means(means: pd.DataFrame, axis_title: str, axis_range: tuple[int, int], digits: int) -> go.Figure:
    positions = list(range(len(means)))
    margin = (axis_range[1] - axis_range[0]) / 25
    error_bars = {
        "array": means.high - means["mean"],
        "arrayminus": means["mean"] - means.low,
        "thickness": 2,
    }
    markers = go.Scatter(
        x=means["mean"],
        y=positions,
        mode="markers+text",
        marker={"color": figures.ACCENT_COLOUR, "size": 11},
        error_x=error_bars | {"color": figures.ACCENT_COLOUR},
        text=[f"{value:.{digits}f}" for value in means["mean"]],
        textposition="top center",
        hoverinfo="skip",
    )
    names = [escape(name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}") for name in means.group]
    layout = {
        "xaxis": {
            "title": f"{axis_title}, with 95 % intervals",
            "range": [axis_range[0] - margin, axis_range[1] + margin],
            "showgrid": True,
        },
        "yaxis": {
            "tickvals": positions,
            "ticktext": names,
            "range": [len(means) - 0.5, -0.8],
            "zeroline": False,
        },
    }
    return go.Figure(markers, layout)
