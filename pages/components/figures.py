"""Plotly figures of audio and scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from plotly.colors import sequential

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE

ACCENT_COLOUR = "#14929f"
SECONDARY_COLOUR = "#d55e00"
GREY = "#8c8c8c"
_FIXED_MARGIN = {"l": 62, "r": 12, "t": 32, "b": 48, "pad": 2, "autoexpand": False}
TIME_BIN_COUNT = 600
# Magma's black is a placeholder value that Streamlit replaces with a theme colour.
MAGMA_COLOURSCALE = ["#05030f", *sequential.Magma[1:]]


def show_figure(
    figure: go.Figure,
    *,
    key: str,
    height: int,
    drag_mode: str | bool = False,
    fixed_margins: bool = False,
    **options: Any,
) -> Any:
    """Draw `figure` with `st.plotly_chart`, which receives `options`, and return its result.

    Without `drag_mode`, a touch drag on the plot scrolls the page. `fixed_margins` suits short tick labels, and
    saves the browser two extra layout passes.
    """
    figure.update_layout(
        height=height,
        margin=_FIXED_MARGIN if fixed_margins else {"l": 0, "r": 8, "t": 24, "b": 0},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0},
        dragmode=drag_mode,
    )
    return st.plotly_chart(figure, key=key, config={"displayModeBar": False}, **options)


def build_waveform_trace(audio: Waveform, start_s: float) -> dict[str, Any]:
    """Return the properties of a trace through the minimum and maximum sample of each time bin."""
    block_size = max(len(audio) // TIME_BIN_COUNT, 1)
    blocks = audio[: len(audio) // block_size * block_size].reshape(-1, block_size)
    extremes = np.column_stack([blocks.min(axis=1), blocks.max(axis=1)]).ravel()
    line = {"color": ACCENT_COLOUR, "width": 1}
    return {
        "x0": start_s,
        "dx": block_size / SAMPLE_RATE / 2,
        "y": extremes,
        "line": line,
        "name": "Waveform",
    }


def plot_lines(
    series: Mapping[str, tuple[np.ndarray, np.ndarray]], *, x_title: str, y_title: str
) -> go.Figure:
    traces = [
        go.Scatter(x=x_values, y=y_values, name=name, mode="lines", line={"color": line_colour, "dash": dash})
        for (name, (x_values, y_values)), line_colour, dash in zip(
            series.items(), (ACCENT_COLOUR, SECONDARY_COLOUR), ("solid", "dot"), strict=False
        )
    ]
    return go.Figure(
        traces, {"xaxis": {"title": x_title}, "yaxis": {"title": y_title, "rangemode": "tozero"}}
    )


def plot_score_distributions(
    value: float,
    reference_scores: Mapping[str, Float32Array],
    unsure_range: tuple[float, float],
    *,
    x_title: str,
    marker_label: str,
) -> go.Figure:
    """Plot `value` against two distributions, each given as percentiles, and shade `unsure_range`."""
    all_scores = np.concatenate([*reference_scores.values(), [value]])
    grid = np.linspace(all_scores.min(), all_scores.max(), 120, dtype=np.float32)
    figure = go.Figure(layout={"xaxis": {"title": x_title, "zeroline": False}, "yaxis": {"visible": False}})
    for (name, scores), line_colour, dash in zip(
        reference_scores.items(), (ACCENT_COLOUR, SECONDARY_COLOUR), ("solid", "dot"), strict=True
    ):
        bandwidth = 0.3 * scores.std()
        kernels = np.exp(-0.5 * ((grid[:, None] - scores) / bandwidth) ** 2)
        density = kernels.mean(axis=1) / scores.std()
        line = {"color": line_colour, "dash": dash}
        figure.add_scatter(x=grid, y=density, name=name, fill="tozeroy", line=line, hoverinfo="skip")
    figure.add_vrect(
        *unsure_range,
        fillcolor=GREY,
        opacity=0.2,
        line_width=0,
        annotation_text="unsure",
        annotation_position="bottom",
    )
    label_position = "top left" if value > grid[60] else "top right"
    figure.add_vline(
        value,
        line={"color": GREY, "width": 3},
        annotation_text=f"<b>{marker_label}</b>",
        annotation_position=label_position,
    )
    return figure
