"""The published scores of every method, shown to users who have no runs yet."""

import pandas as pd
import streamlit as st

from pages.components.experiments import charts
from pages.components.experiments.published_scores import build_score_table, load_scores
from pages.components.figures import show_figure
from ser.experiments.score_estimate import ScoreEstimate

_CLASS_COUNTS = {"EmoDB": 7, "RAVDESS": 8, "BESD": 6}
_MAX_CHART_ROWS = 8


def show_published_scores() -> None:
    st.subheader("Every method, on the same clips", anchor=False)
    corpus = st.segmented_control(
        "Corpus", _CLASS_COUNTS, default="EmoDB", required=True, label_visibility="collapsed"
    )
    scores = load_scores(corpus).sort_values("speaker_ua", ascending=False)
    scores["method"] = scores.method.str.replace("`", "")
    st.caption(
        f"The best {_MAX_CHART_ROWS} of {len(scores)} at telling {_CLASS_COUNTS[corpus]} acted emotions apart, "
        "on speakers that they never met. UA is unweighted accuracy, and lines and brackets are 95 % intervals."
    )
    rows = [
        (row.method, ScoreEstimate(row.speaker_ua, row.speaker_ua_low, row.speaker_ua_high))
        for row in scores.head(_MAX_CHART_ROWS).itertuples()
    ]
    show_figure(
        charts.plot_intervals(rows, chance=100 / _CLASS_COUNTS[corpus], x_title="UA (%)"),
        key="published",
        height=charts.compute_chart_height(rows),
    )
    st.caption(
        "Split at random, the same speakers are on both sides, and nearly every method looks better than it is."
    )
    if corpus == "BESD":
        st.caption(
            "These children say different sentences for each emotion, so a method can learn the words instead."
        )
    _show_score_tables(build_score_table(scores))


def _show_score_tables(scores: pd.DataFrame) -> None:
    """Draw `scores` in tabs of three columns each, which fit a phone's width."""
    # The word joiner prevents a line break inside an interval.
    scores = scores.astype(str).replace("–", "–\N{WORD JOINER}", regex=True)
    columns_by_tab = {
        "UA": {
            "By speaker": scores["UA by speaker"] + " (" + scores["its interval"] + ")",
            "At random": scores["UA at random"] + " (" + scores["interval at random"] + ")",
        },
        "Accuracy": {"By speaker": scores["accuracy by speaker"], "At random": scores["accuracy at random"]},
    }
    if "shuffled" in scores:
        columns_by_tab["Chance and time"] = {
            "UA, labels shuffled": scores.shuffled,
            "Seconds": scores.seconds,
        }
    for tab, columns in zip(st.tabs(list(columns_by_tab)), columns_by_tab.values(), strict=True):
        tab.table(
            {"Method": scores.method, **columns}, border="horizontal", hide_index=True, hide_header=False
        )
