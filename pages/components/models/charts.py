"""Plotly figures of versions and their scorecards."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from scipy.special import ndtri

from pages.components.figures import ACCENT_COLOUR, GREY, SECONDARY_COLOUR
from ser.workflows.models.versions import VersionSummary

_DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.9])


def plot_version_history(versions: Sequence[VersionSummary], task: str, metric_name: str) -> go.Figure:
    scorecards = {
        version.name: version.details["heads"][task]
        for version in reversed(versions)
        if task in version.details.get("heads", {})
    }
    traces = [
        go.Scatter(
            x=list(scorecards),
            y=[scorecard[key] for scorecard in scorecards.values()],
            name=name,
            line={"color": colour, "dash": dash},
            marker={"size": 9, "symbol": symbol},
            mode="lines+markers",
        )
        for key, name, colour, dash, symbol in (
            ("after", "This version", ACCENT_COLOUR, "solid", "circle"),
            ("before", "The one then in use", GREY, "dot", "square"),
        )
    ]
    return go.Figure(
        traces, {"xaxis": {"title": "Version", "type": "category"}, "yaxis": {"title": metric_name}}
    )


def plot_learning_curve(points: list[list[float]], metric_name: str) -> go.Figure:
    clip_counts, scores = zip(*points, strict=True)
    line = go.Scatter(x=clip_counts, y=scores, mode="lines+markers", line_color=ACCENT_COLOUR)
    return go.Figure(line, {"xaxis": {"title": "Labelled clips"}, "yaxis": {"title": metric_name}})


def plot_confusion_matrix(table: dict[str, Any]) -> go.Figure:
    counts = np.array(table["data"])
    cells = go.Heatmap(
        z=counts / counts.sum(axis=1, keepdims=True),
        x=[escape(name) for name in table["columns"]],
        y=[escape(name) for name in table["index"]],
        text=counts,
        texttemplate="%{text}",
        hovertemplate="%{z:.0%} of %{y} guessed as %{x}<extra></extra>",
        colorscale=["#f2fafa", "#0b5d66"],
        zmin=0,
        zmax=1,
        showscale=False,
    )
    axes = {
        "xaxis": {"title": "The model's guess", "type": "category"},
        "yaxis": {"title": "Label", "type": "category", "autorange": "reversed"},
    }
    return go.Figure(cells, axes)


def plot_calibration(bins: dict[str, list[float]]) -> go.Figure:
    diagonal = go.Scatter(
        x=[0, 1], y=[0, 1], mode="lines", line={"color": GREY, "dash": "dot"}, name="Honest"
    )
    observed = go.Scatter(
        x=bins["said"],
        y=bins["right"],
        text=bins["clips"],
        hovertemplate="%{text} clips<extra></extra>",
        mode="markers",
        marker={
            "color": ACCENT_COLOUR,
            "size": 6 + 18 * np.sqrt(np.array(bins["clips"]) / max(bins["clips"])),
        },
        name="This version (larger: more clips)",
    )
    proportion_axis = {"range": [0, 1.08], "tickformat": ".0%"}
    axes = {
        "xaxis": proportion_axis | {"title": "How sure it was"},
        "yaxis": proportion_axis | {"title": "How often it was right"},
    }
    return go.Figure([diagonal, observed], axes)


def plot_det_curve(curves: dict[str, dict[str, list[float]]]) -> go.Figure:
    def to_normal_deviates(rates: list[float]) -> np.ndarray:
        return ndtri(np.clip(rates, _DET_TICKS[0], _DET_TICKS[-1]))

    traces = [
        go.Scatter(
            x=to_normal_deviates(curves[key]["false_alarms"]),
            y=to_normal_deviates(curves[key]["misses"]),
            name=name,
            mode="lines",
            line={"color": colour, "dash": dash},
            hoverinfo="skip",
        )
        for key, name, colour, dash in (
            ("after", "This version", ACCENT_COLOUR, "solid"),
            ("before", "The one then in use", SECONDARY_COLOUR, "dot"),
        )
        if key in curves
    ]
    axis = {
        "tickvals": ndtri(_DET_TICKS),
        "ticktext": [f"{100 * tick:g}" for tick in _DET_TICKS],
        "zeroline": False,
    }
    return go.Figure(
        traces, {"xaxis": axis | {"title": "False alarms (%)"}, "yaxis": axis | {"title": "Misses (%)"}}
    )
