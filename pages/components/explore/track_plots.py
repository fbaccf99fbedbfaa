"""Plotly traces of feature tracks, downsampled to about one point per pixel column."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from PIL import Image, ImageColor

from pages.components.figures import ACCENT_COLOUR, MAGMA_COLOURSCALE, SECONDARY_COLOUR, TIME_BIN_COUNT
from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.window_functions import get_hann_window
from ser.features.frames import FRAME_LENGTH, compute_power_spectrum, pre_emphasise, to_decibels
from ser.features.rhythm import FRAME_S
from ser.features.tracks import TRACKS, Tracks

Trace = dict[str, Any]
# A row of a figure: its y-axis title, its relative height and its traces.
Row = tuple[str, float, Sequence[Trace]]
# Window lengths in samples: 6 ms shows each pulse, and 32 ms each harmonic.
BANDWIDTHS = {"Wide": 96, "Narrow": FRAME_LENGTH}
_MAX_FREQUENCY_HZ = 5500
_DYNAMIC_RANGE_DB = 55
_MAX_MARKERS = 200
PALETTE = np.column_stack(
    [
        np.interp(np.linspace(0, len(MAGMA_COLOURSCALE) - 1, 256), range(len(MAGMA_COLOURSCALE)), channel)
        for channel in zip(*map(ImageColor.getrgb, MAGMA_COLOURSCALE), strict=True)
    ]
).astype(np.uint8)
_FORMANT_COLOURS = ("#7df9ff", "#ffffff", "#9dff7a")


def is_mobile_browser() -> bool:
    return "Mobi" in st.context.headers.get("User-Agent", "")


def _downsample_track(
    values: Float32Array, start_s: float, max_points: int = TIME_BIN_COUNT
) -> tuple[Trace, Float32Array]:
    """Return the trace's `x0` and `dx` in seconds, and at most `max_points` evenly spaced values."""
    step = -(-len(values) // max_points)
    return {"x0": start_s, "dx": step * FRAME_S}, values[::step]


def build_line_trace(values: Float32Array, start_s: float, name: str, *, is_secondary: bool = False) -> Trace:
    # A line cannot show a value that has no neighbours.
    use_markers = len(values) > 3 * TIME_BIN_COUNT and bool(np.isnan(values).any())
    position, points = _downsample_track(values, start_s, _MAX_MARKERS if use_markers else TIME_BIN_COUNT)
    line_style = {
        "color": SECONDARY_COLOUR if is_secondary else ACCENT_COLOUR,
        "dash": "dot" if is_secondary else "solid",
    }
    marker = {"size": 4, "color": line_style["color"]}
    return position | {
        "y": points,
        "name": name,
        "mode": "markers" if use_markers else "lines",
        "line": line_style,
        "marker": marker,
    }


def build_spectrogram_image(waveform: Waveform, start_s: float, bandwidth: str) -> Trace:
    """Return a layout image of the spectrogram. A browser draws a JPEG many times faster than a heat map."""
    window_length = BANDWIDTHS[bandwidth]
    hop = max(len(waveform) // TIME_BIN_COUNT, 8)
    # Process only the displayed frames, which are a small part of a long clip.
    sample_indices = hop * np.arange(len(waveform) // hop)[:, None] + np.arange(
        -window_length // 2, window_length // 2
    )
    frames = pre_emphasise(waveform.take(sample_indices.T, mode="clip")).T
    levels_db = to_decibels(
        compute_power_spectrum(frames * get_hann_window(window_length), FRAME_LENGTH)[
            :, : _MAX_FREQUENCY_HZ * FRAME_LENGTH // SAMPLE_RATE
        ]
    )
    peak_db = np.quantile(levels_db[::3, ::3], 0.999).clip(-60)
    intensities = 1 + (levels_db - peak_db).clip(-_DYNAMIC_RANGE_DB, 0) / _DYNAMIC_RANGE_DB
    pixels = PALETTE[(255 * intensities.T[::-1]).astype(np.uint8)]
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    position = {
        "x": start_s - hop / SAMPLE_RATE / 2,
        "sizex": len(levels_db) * hop / SAMPLE_RATE,
        "y": _MAX_FREQUENCY_HZ - SAMPLE_RATE / FRAME_LENGTH / 2,
    }
    return position | {
        "source": source,
        "sizey": _MAX_FREQUENCY_HZ,
        "xref": "x",
        "sizing": "stretch",
        "layer": "below",
    }


def build_formant_traces(formant_hz: Float32Array, start_s: float) -> list[Trace]:
    position, points = _downsample_track(formant_hz, start_s, _MAX_MARKERS)
    marker = {"size": 3.5 if is_mobile_browser() else 5, "line": {"color": "#102a43", "width": 1}}
    return [
        position
        | {"y": frequencies_hz, "name": f"F{number}", "mode": "markers", "showlegend": False}
        | {"marker": marker | {"color": colour}}
        for number, (frequencies_hz, colour) in enumerate(zip(points.T, _FORMANT_COLOURS, strict=True), 1)
    ]


def format_track_heading(name: str) -> str:
    track = TRACKS[name]
    return f"{track.title} ({track.unit})" if track.unit else track.title


def build_track_trace(tracks: Tracks, name: str, start_s: float) -> Trace:
    """Return a line for a 1D track, or a heat map of per-column z-scores for a 2D track."""
    if tracks[name].ndim == 1:
        return build_line_trace(tracks[name], start_s, TRACKS[name].title)
    position, rows = _downsample_track(tracks[name], start_s)
    valid_rows = np.ma.masked_invalid(rows)
    z_scores = ((valid_rows - valid_rows.mean(axis=0)) / valid_rows.std(axis=0)).filled(-3).clip(-3, 3)
    style = {"type": "heatmap", "colorscale": MAGMA_COLOURSCALE, "showscale": False, "hoverinfo": "skip"}
    return (
        position
        | style
        | {"y0": TRACKS[name].first_column_number, "z": np.ascontiguousarray(40 * z_scores.T, np.int8)}
    )


def plot_stacked_rows(rows: Sequence[Row], start_s: float, end_s: float, **layout: Any) -> go.Figure:
    """Return a figure in which `rows` share one time axis, from `start_s` to `end_s`."""
    edges = 1 - np.cumsum([0, *(weight for _, weight, _ in rows)]) / sum(weight for _, weight, _ in rows)
    traces: list[Trace] = []
    axes: Trace = {"images": []}
    for number, (title, _, row) in enumerate(rows, 1):
        axis = "y" if number == 1 else f"y{number}"
        gap = 0.035 if number < len(rows) else 0.0
        domain = [max(edges[number], 0) + gap, edges[number - 1]]
        axis_layout = {"title": {"text": title, "font": {"size": 12}}, "domain": domain, "automargin": False}
        if "source" in row[0]:
            axes["images"].append(row[0] | {"yref": axis})
            axis_layout |= {"range": [0, _MAX_FREQUENCY_HZ - 60], "showgrid": False}
            # Plotly draws no axis that has no trace.
            row = row[1:] or [{"y": [None], "showlegend": False}]
        traces += [{"type": "scatter", "yaxis": axis} | trace for trace in row]
        axes[axis.replace("y", "yaxis")] = axis_layout
    axes["xaxis"] = {
        "title": {"text": "Time (s)"},
        "anchor": axis,
        "range": [start_s, end_s],
        "automargin": False,
    }
    return build_unvalidated_figure(traces, {"showlegend": False} | axes | layout)


def build_unvalidated_figure(traces: list[Trace], layout: Trace) -> go.Figure:
    """Return a figure without Plotly's property validation, which takes longer than feature extraction."""
    return go.Figure(traces, layout, _validate=False)
