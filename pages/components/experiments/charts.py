"""Plotly figures of experiment results. Labels are above their bars, so that both fit on a phone."""

from collections.abc import Sequence
from html import escape

import numpy as np
import plotly.graph_objects as go

from pages.components.figures import ACCENT_COLOUR, GREY, SECONDARY_COLOUR
from ser.experiments.score_estimate import ScoreEstimate


def compute_chart_height(rows: Sequence[tuple[str, object]]) -> int:
    return 80 + _compute_row_height_px([name for name, _ in rows]) * len(rows)


def _compute_row_height_px(names: Sequence[str]) -> int:
    return 42 + 18 * max(name.count("\n") for name in names)


def _plot_bars(
    names: Sequence[str], values: Sequence[float], colour: str, x_title: str, **options: object
) -> go.Figure:
    positions = list(range(len(names)))
    width = 13 / _compute_row_height_px(names)
    bars = go.Bar(
        x=values, y=positions, orientation="h", width=width, marker_color=colour, hoverinfo="skip", **options
    )
    label = {
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "yanchor": "bottom",
        "showarrow": False,
        "borderpad": 0,
        "align": "left",
    }
    layout = {
        "showlegend": False,
        "xaxis": {"title": x_title},
        "yaxis": {"visible": False, "range": [len(names) - 1 + width, -0.8]},
        "annotations": [
            {
                "y": position - 0.6 * width,
                "text": f"<b>{value:.1f}</b>  {escape(name)}".replace("\n", "<br>"),
                **label,
            }
            for position, name, value in zip(positions, names, values, strict=True)
        ],
    }
    return go.Figure(bars, layout)


def plot_intervals(
    rows: Sequence[tuple[str, ScoreEstimate]], *, chance: float, x_title: str, optimistic: bool = False
) -> go.Figure:
    names, scores = zip(*rows, strict=True)
    values, lower_bounds, upper_bounds = np.array(scores, float).T
    errors = {
        "array": upper_bounds - values,
        "arrayminus": values - lower_bounds,
        "color": GREY,
        "thickness": 2,
    }
    figure = _plot_bars(
        names,
        values.tolist(),
        SECONDARY_COLOUR if optimistic else ACCENT_COLOUR,
        f"{x_title}; the diamond is chance",
        error_x=errors,
    )
    diamond = {"symbol": "diamond", "size": 8, "color": "white", "line": {"color": GREY, "width": 1}}
    figure.add_scatter(x=[chance] * len(rows), y0=0, mode="markers", marker=diamond, hoverinfo="skip")
    return figure.update_xaxes(range=[0, 101])


def plot_importance(losses: Sequence[tuple[str, float]]) -> go.Figure:
    names, values = zip(*losses, strict=True)
    return _plot_bars(names, values, ACCENT_COLOUR, "Points of UA lost without them")


def plot_confusion_matrix(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> go.Figure:
    names = [escape(name) for name in classes]
    matrix = np.array(counts)
    cells = go.Heatmap(
        z=100 * matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1),
        x=names,
        y=names,
        text=counts,
        texttemplate="%{text}",
        zmin=0,
        zmax=100,
        xgap=2,
        ygap=2,
        colorscale=[[0, "#eef6f7"], [1, "#3db4c0"]],
        showscale=False,
        hovertemplate="Labelled %{y}, guessed %{x}: %{z:.0f} %<extra></extra>",
    )
    axes = {
        "xaxis": {"title": "Guess", "type": "category"},
        "yaxis": {"title": "Label", "type": "category", "autorange": "reversed"},
    }
    return go.Figure(cells, axes)
