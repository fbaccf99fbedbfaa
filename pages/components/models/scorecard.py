"""The scorecard of one model version, measured on held-out speakers."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from pages.components import figures
from pages.components.access import build_clip_url
from pages.components.add_to_study import show_add_to_study
from pages.components.models import charts
from pages.components.text import escape_markdown, format_count
from ser.corpora.spreadsheet import escape_formula
from ser.learning.tasks import ScaleTask, get_task
from ser.workflows.models.versions import VersionSummary


def show_scorecard(version: VersionSummary, versions: Sequence[VersionSummary]) -> None:
    scorecards = version.details["heads"]
    task = st.segmented_control(
        "Head",
        list(scorecards),
        default=next(iter(scorecards)),
        required=True,
        format_func=lambda name: escape_markdown(get_task(name).title),
    )
    scorecard = scorecards[task]
    metric_name = (
        "Closeness to ratings (%)" if isinstance(get_task(task), ScaleTask) else "Unweighted accuracy (%)"
    )
    with st.container(horizontal=True):
        st.metric(
            metric_name,
            scorecard["after"],
            f"{scorecard['after'] - scorecard['before']:+.1f} on {escape_markdown(version.details['compared_with'])}",
        )
        st.metric("Clips", f"{scorecard['clips']:,}")
        st.metric("Speakers", f"{scorecard['speakers']:,}")
    if scorecard["refusal"]:
        st.warning(f"This head did not pass the gate. {escape_markdown(scorecard['refusal'])}")
    st.caption(_describe_method(version, scorecard))
    if advice := _format_advice(scorecard):
        st.write(advice)

    views = {
        "Learning curve": lambda: charts.plot_learning_curve(scorecard["curve"], metric_name),
        "Versions over time": lambda: charts.plot_version_history(versions, task, metric_name),
    }
    if "confusion" in scorecard:
        views["Confusion matrix"] = lambda: charts.plot_confusion_matrix(scorecard["confusion"])
        views["Calibration"] = lambda: charts.plot_calibration(scorecard["calibration"])
    if "det" in scorecard:
        views["DET curve"] = lambda: charts.plot_det_curve(scorecard["det"])
    for title, build_figure in views.items():
        st.markdown(f"**{title}**")
        figures.show_figure(build_figure(), key=title, height=360 if title == "Confusion matrix" else 280)

    st.markdown("**By sex, age group and corpus**")
    groups = pd.DataFrame(scorecard["groups"], columns=["By", "Group", "Clips", "Before (%)", "After (%)"])
    st.dataframe(groups.assign(Group=groups.Group.map(escape_formula)), hide_index=True)
    if scorecard["mistakes"]:
        _show_mistakes(scorecard["mistakes"], f"{version.name}-{task}")


def _describe_method(version: VersionSummary, scorecard: dict[str, Any]) -> str:
    method = "Speakers are left out in turn, so each clip is scored by a fit that never met its speaker."
    if scorecard.get("held_out") == "takes":
        method = "With fewer than three speakers, takes are left out in turn. The score holds for these voices alone."
    if unidentified_count := version.details["unnamed"]:
        method += (
            f" Of all the heads' clips, {unidentified_count:,} had no speaker id, "
            "so like voices counted as one speaker."
        )
    if merged_speakers_message := version.details.get("merged_speakers"):
        method += f" {merged_speakers_message}"
    if scorecard["doubted"]:
        method += f" Votes on {format_count(scorecard['doubted'], 'clip')} looked random or hostile."
    return method


def _format_advice(scorecard: dict[str, Any]) -> str:
    """Return Markdown that says whether more labels would still help, and for which class."""
    sentences = []
    if len(scorecard["curve"]) > 2:
        previous_count, previous_score = scorecard["curve"][-2]
        clip_count, score = scorecard["curve"][-1]
        gain = score - previous_score
        recommendation = (
            "More labels should still help." if gain >= 1 else "More of the same will add little."
        )
        sentences.append(
            f"Going from {previous_count:,} to {clip_count:,} clips changed the score by {gain:+.1f}. {recommendation}"
        )
    if "confusion" in scorecard:
        table = pd.DataFrame(**scorecard["confusion"])
        error_rates = table.div(table.sum(axis=1), axis=0).stack()
        error_rates = error_rates[[label != prediction for label, prediction in error_rates.index]]
        if error_rates.max() > 0:
            label, prediction = error_rates.idxmax()
            sentences.append(
                f"Label more of **{escape_markdown(label)}** first: "
                f"{error_rates.max():.0%} of it is taken for {escape_markdown(prediction)}."
            )
    return " ".join(sentences)


def _show_mistakes(mistakes: list[list[Any]], key: str) -> None:
    with st.expander(
        f"The {format_count(len(mistakes), 'worst mistake')}", key=f"worst-{key}", on_change="rerun"
    ) as expander:
        if not expander.open:
            return
        st.caption(
            "Where the model was surest and the label says otherwise. Sometimes it is the label that is wrong."
        )
        show_add_to_study("Send these to listeners", [clip_id for clip_id, *_ in mistakes], key)
        for clip_id, label, prediction in mistakes:
            st.markdown(f"Labelled **{escape_markdown(label)}**, guessed **{escape_markdown(prediction)}**")
            st.audio(build_clip_url(clip_id), alt=f"Clip {clip_id}")
