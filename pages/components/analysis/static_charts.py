"""The charts of every result, as plain HTML. Plotly would take the browser longer than the rest of the page.

chart_tooltips.mjs reads their `data-` attributes.
"""

import base64
import io
import json
from collections.abc import Mapping
from html import escape

import numpy as np
from PIL import Image, ImageColor

from pages.components.figures import ACCENT_COLOUR, MAGMA_COLOURSCALE, TIME_BIN_COUNT, build_waveform_trace
from ser.analysis.results import Emotion
from ser.analysis.wording import get_emotion_colour
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.features.cepstra import compute_mel_centres_hz, compute_mel_spectrogram
from ser.features.frames import HOP_LENGTH
from ser.features.pitch import remove_pitch_outliers, track_pitch
from ser.models.emotion_head import VALENCE_AROUSAL

_CIRCUMPLEX_LIMIT = 1.2
_LABEL_SIDES = {"angry": "above", "surprised": "above", "fearful": "right"}
_MEL_BAND_COUNT = 64
_MEL_TICKS_HZ = (250, 1000, 2000, 4000)
_RANGE_DB = 80
_TIME_STEPS_S = (0.2, 0.5, 1, 2, 5)
_MAX_TIME_TICKS = 7
_PITCH_STEP_HZ = 100
_TOOLTIP_BIN_COUNT = 300


def render_emotion_charts(emotion: Emotion, caption: str) -> str:
    return (
        f'<div class="chart-row">{render_probabilities(emotion)}{_render_circumplex(emotion)}</div>'
        f"{render_caption(caption)}"
    )


def render_caption(text: str) -> str:
    return f'<p class="chart-caption">{escape(text)}</p>'


def render_probabilities(emotion: Emotion) -> str:
    rows = (
        f'<span>{escape(name)}</span><span class="bar" style="--ink: {get_emotion_colour(name)}" '
        f'data-tooltip="{escape(name)}: {value:.1%}"><i style="--value: {value:.3f}"></i>{value:.0%}</span>'
        for name, value in emotion.probabilities.items()
    )
    return f'<figure class="chart probabilities">{"".join(rows)}<figcaption>Probability</figcaption></figure>'


def _render_circumplex(emotion: Emotion) -> str:
    def format_attributes(label: str, valence: float, arousal: float, colour: str) -> str:
        left, bottom = (np.array([valence, arousal]) / _CIRCUMPLEX_LIMIT + 1) / 2
        return (
            f'style="--ink: {colour}; left: {left:.1%}; bottom: {bottom:.1%}" '
            f'data-tooltip="{escape(label)}: valence {valence:.2f}, arousal {arousal:.2f}"'
        )

    markers = (
        f"<i {format_attributes(name, *VALENCE_AROUSAL[name], get_emotion_colour(name))}>"
        f'<span class="{_LABEL_SIDES.get(name, "below")}">{escape(name)}</span></i>'
        for name in emotion.probabilities
        if name in VALENCE_AROUSAL
    )
    description = f"This clip has a valence of {emotion.valence:.2f} and an arousal of {emotion.arousal:.2f}"
    return (
        '<figure class="chart circumplex"><span class="y-title">Arousal: calm to agitated</span>'
        f'<div class="plot" role="img" aria-label="{description}">{"".join(markers)}'
        f"<b {format_attributes('This clip', emotion.valence, emotion.arousal, ACCENT_COLOUR)}>★</b>"
        '<span class="legend"><b>★</b> This clip</span></div>'
        "<figcaption>Valence: unpleasant to pleasant</figcaption></figure>"
    )


def render_audio_chart(waveform: Waveform, start_s: float) -> str:
    """Return the waveform, mel spectrogram and pitch on one time axis that begins at `start_s`."""
    duration_s = len(waveform) / SAMPLE_RATE
    step_s = next((step for step in _TIME_STEPS_S if duration_s / step < _MAX_TIME_TICKS), _TIME_STEPS_S[-1])
    ticks = (
        f'<span style="left: {(time_s - start_s) / duration_s:.2%}">{time_s:g}</span>'
        for time_s in step_s * np.arange(np.ceil(start_s / step_s), (start_s + duration_s) / step_s)
    )
    return (
        f'<figure class="chart audio-chart" data-start-s="{start_s}" data-duration-s="{duration_s}">'
        f"{_render_waveform(waveform)}{_render_spectrogram(waveform)}"
        f'{_render_pitch(waveform)}<div class="x-ticks">{"".join(ticks)}</div>'
        "<figcaption>Time (s)</figcaption></figure>"
    )


def _render_waveform(waveform: Waveform) -> str:
    extremes = build_waveform_trace(waveform, 0)["y"]
    peak = max(float(np.abs(extremes).max()), 1e-3)
    image_url = _encode_line(np.linspace(0, 1, len(extremes)), (1 + extremes / peak) / 2, stroke_width=1)
    bin_starts = np.linspace(0, len(waveform), _TOOLTIP_BIN_COUNT, endpoint=False, dtype=int)
    peaks = np.maximum.reduceat(np.abs(waveform), bin_starts).astype(float).round(3)
    return _render_panel(
        "Waveform", image_url, {f"{-peak:.2g}": 0, "0": 0.5, f"{peak:.2g}": 1}, {"peaks": peaks}
    )


def _render_spectrogram(waveform: Waveform) -> str:
    hop_length = max(HOP_LENGTH, len(waveform) // TIME_BIN_COUNT)
    decibels = 10 * np.log10(compute_mel_spectrogram(waveform, _MEL_BAND_COUNT, hop_length).T[::-1] + 1e-20)
    image = Image.fromarray((decibels - decibels.max() + _RANGE_DB).clip(0).astype(np.uint8))
    colours = np.array([ImageColor.getrgb(colour) for colour in MAGMA_COLOURSCALE])
    levels = np.linspace(0, _RANGE_DB, len(colours))
    palette = np.column_stack([np.interp(range(_RANGE_DB + 1), levels, channel) for channel in colours.T])
    palette = palette.astype(np.uint8)
    image.putpalette(palette.tobytes())
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    band_heights = (np.arange(_MEL_BAND_COUNT) + 0.5) / _MEL_BAND_COUNT
    centres_hz = compute_mel_centres_hz(_MEL_BAND_COUNT)
    tick_heights = np.interp(_MEL_TICKS_HZ, centres_hz, band_heights)
    return _render_panel(
        "Mel spectrogram (Hz)",
        _to_data_url(file.getvalue(), "image/png"),
        dict(zip(map(str, _MEL_TICKS_HZ), tick_heights, strict=True)),
        {"bandsHz": centres_hz.round().astype(int), "colourSums": palette.sum(axis=1)},
    )


def _render_pitch(waveform: Waveform) -> str:
    track = remove_pitch_outliers(track_pitch(waveform))
    max_hz = _PITCH_STEP_HZ * (1 + int(np.nanmax(track.f0_hz, initial=_PITCH_STEP_HZ) // _PITCH_STEP_HZ))
    positions = track.times_s * SAMPLE_RATE / len(waveform)
    image_url = _encode_line(positions, track.f0_hz / max_hz, stroke_width=2)
    bin_centres = (np.arange(_TOOLTIP_BIN_COUNT) + 0.5) / _TOOLTIP_BIN_COUNT
    # The tooltip reads 0 as unvoiced. So is a bin after the last frame.
    pitches_hz = np.append(np.nan_to_num(track.f0_hz), 0)[np.searchsorted(positions, bin_centres)]
    tick_heights = {"0": 0, str(max_hz // 2): 0.5, str(max_hz): 1}
    return _render_panel("Pitch (Hz)", image_url, tick_heights, {"pitchesHz": pitches_hz.round().astype(int)})


def _render_panel(
    title: str, image_url: str, tick_heights: Mapping[str, float], tooltip_values: Mapping[str, np.ndarray]
) -> str:
    values_json = json.dumps(tooltip_values, default=np.ndarray.tolist, separators=(",", ":"))
    ticks = (f'<span style="bottom: {height:.1%}">{label}</span>' for label, height in tick_heights.items())
    return (
        f'<span class="y-title">{title}</span>'
        f'<div class="panel"><img src="{image_url}" alt="{title} over time" data-values="{escape(values_json)}">'
        f"{''.join(ticks)}</div>"
    )


def _encode_line(x_values: np.ndarray, y_values: np.ndarray, *, stroke_width: int) -> str:
    """Return the data URL of an SVG line through points from 0 to 1. A NaN in `y_values` makes a gap."""
    is_drawn = ~np.isnan(y_values)
    commands = np.where(np.append(False, is_drawn)[:-1], "L", "M")
    points = zip(commands[is_drawn], x_values[is_drawn].tolist(), y_values[is_drawn].tolist(), strict=True)
    path = "".join(f"{command}{x:.4f} {1 - y:.3f}" for command, x, y in points)
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1" preserveAspectRatio="none">'
        f'<path d="{path}" fill="none" stroke="{ACCENT_COLOUR}" stroke-width="{stroke_width}" '
        'stroke-linejoin="bevel" vector-effect="non-scaling-stroke"/></svg>'
    )
    return _to_data_url(svg.encode(), "image/svg+xml")


def _to_data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
