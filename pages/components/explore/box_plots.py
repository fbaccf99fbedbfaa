"""Box plots of a measure in groups of clips, with one clip's value marked."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import plotly.graph_objects as go

from pages.components.figures import ACCENT_COLOUR, GREY, SECONDARY_COLOUR
from ser.analysis.wording import get_emotion_colour

# For each emotion, the 5th, 25th, 50th, 75th and 95th percentile.
EmotionPercentiles = Mapping[str, Sequence[float]]
_SEX_COLOURS = {"female": SECONDARY_COLOUR, "male": ACCENT_COLOUR}


def _build_box_trace(
    distributions: EmotionPercentiles, name: str, box_colour: str, **style: object
) -> go.Box:
    box_fields = ("lowerfence", "q1", "median", "q3", "upperfence")
    percentiles = dict(zip(box_fields, np.transpose(list(distributions.values())), strict=True))
    emotions = [escape(emotion) for emotion in distributions]
    return go.Box(
        y=emotions, orientation="h", name=escape(name), marker_color=box_colour, **percentiles, **style
    )


def _plot_boxes(boxes: list[go.Box], heading: str, value: float, **layout: object) -> go.Figure:
    axes = {
        "xaxis": {"title": heading, "zeroline": False},
        "yaxis": {"autorange": "reversed", "type": "category"},
    }
    if not math.isnan(value):
        marker = {"x0": value, "x1": value, "y0": 0, "y1": 1, "yref": "paper", "type": "line"}
        line = {"color": GREY, "width": 3, "dash": "dash"}
        layout["shapes"] = [marker | {"line": line, "name": "This clip", "showlegend": True}]
    return go.Figure(boxes, axes | layout)


def plot_by_emotion(distributions: EmotionPercentiles, heading: str, value: float) -> go.Figure:
    boxes = [
        _build_box_trace(
            {emotion: percentiles}, emotion, get_emotion_colour(emotion), width=0.6, showlegend=False
        )
        for emotion, percentiles in distributions.items()
    ]
    return _plot_boxes(boxes, heading, value, showlegend=True)


def plot_by_emotion_and_sex(
    distributions: Mapping[str, EmotionPercentiles], heading: str, value: float
) -> go.Figure:
    """Return grouped box plots. Male boxes are unfilled, so that colour is not the only cue."""
    boxes = [
        _build_box_trace(
            emotion_percentiles,
            sex,
            _SEX_COLOURS.get(sex, GREY),
            fillcolor="rgba(0,0,0,0)" if sex == "male" else None,
        )
        for sex, emotion_percentiles in distributions.items()
        if emotion_percentiles
    ]
    return _plot_boxes(boxes, heading, value, boxmode="group", showlegend=True)
