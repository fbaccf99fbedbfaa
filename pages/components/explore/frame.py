"""The One frame view: the steps from one frame of audio to its MFCCs."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from scipy.signal import get_window

from pages.components import figures
from pages.components.audio_sources import get_or_compute_in_session
from pages.components.explore.clip import (
    URL_BINDING,
    MeasuredClip,
    select_time,
    show_audio_player,
    show_introduction,
)
from pages.components.explore.track_plots import (
    Trace,
    build_spectrogram_image,
    build_unvalidated_figure,
    is_mobile_browser,
)
from pages.components.figures import ACCENT_COLOUR, GREY, SECONDARY_COLOUR
from ser.array_types import Float32Array
from ser.audio.decode import SAMPLE_RATE
from ser.features import cepstra
from ser.features.frames import (
    FRAME_LENGTH,
    HOP_LENGTH,
    WINDOWS,
    compute_power_spectrum,
    frame,
    pre_emphasise,
    to_decibels,
)
from ser.features.resynthesis import synthesize_from_mfcc, to_log_mel_energies

_EXCERPT_DURATION_S = 6.0
_STEPS = (
    ("1. Window: fade the frame in and out", "Time (ms)", "Amplitude"),
    ("2. Spectrum: power by frequency", "Frequency (Hz)", "Power (dB)"),
    ("3. Mel filters: sum into 40 bands", "Frequency (Hz)", "Share of the largest"),
    ("4. Log: squeeze the range", "Mel band", "Log energy"),
    ("5. DCT: the outline as ripples", "Coefficient", "MFCC"),
)


def show_frame_view(clip: MeasuredClip) -> None:
    show_introduction(
        "A computer hears speech 32 ms at a time. Follow one frame down to its mel-frequency cepstral "
        "coefficients (MFCCs). The first few hold the spectrum's outline, which is the shape of the mouth. "
        "Compare the dotted outline in step 4 for 5, 13 and 40 of them, and listen for when the words come back."
    )
    clearest_s = float(np.argmax(clip.tracks["intensity_db"] + 30 * clip.tracks["periodicity"])) / 100
    time_s = select_time("Moment", "moment", clip.duration_s, clearest_s)
    _show_position_marker(clip, time_s)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        coefficient_count = st.segmented_control(
            "Coefficients kept", (5, 13, 40), default=13, required=True, key="kept", **URL_BINDING
        )
        window = st.selectbox("Window", WINDOWS, key="window", width=160, **URL_BINDING)
        restore_pitch = st.toggle(
            "Put the pitch back", key="buzz", help="MFCCs lose most of the pitch.", **URL_BINDING
        )

    start_s = max(0, min(time_s - _EXCERPT_DURATION_S / 2, clip.duration_s - _EXCERPT_DURATION_S))
    excerpt = clip.tracks.slice_time(start_s, start_s + _EXCERPT_DURATION_S)
    original_column, resynthesis_column = st.columns(2)
    _show_steps(
        excerpt.waveform, min(round((time_s - start_s) * 100), len(excerpt) - 1), window, coefficient_count
    )
    with original_column:
        show_audio_player(excerpt.waveform, "The sound around this moment")
    with resynthesis_column:
        resynthesized = get_or_compute_in_session(
            "rebuilt",
            (clip, start_s, coefficient_count, restore_pitch),
            lambda: synthesize_from_mfcc(
                cepstra.compute_static_mfcc(excerpt.waveform, coefficient_count),
                excerpt["f0_hz"] if restore_pitch else None,
            ),
        )
        show_audio_player(resynthesized, f"What is left with {coefficient_count} coefficients a frame")


def _show_position_marker(clip: MeasuredClip, time_s: float) -> None:
    """Show a spectrogram as wide as the slider, marked at `time_s`, to help locate a vowel or an "s"."""
    image_url = get_or_compute_in_session(
        "strip", clip, lambda: build_spectrogram_image(clip.waveform, 0, "Wide")
    )["source"]
    st.html(
        f'<div class="strip"><img src="{image_url}" alt="The spectrogram of the clip">'
        f'<i style="left: {time_s / clip.duration_s:.2%}"></i></div>'
    )


def _show_steps(samples: Float32Array, index: int, window: str, coefficient_count: int) -> None:
    steps = _build_step_traces(
        frame(pre_emphasise(samples), FRAME_LENGTH, HOP_LENGTH)[index], window, coefficient_count
    )
    if is_mobile_browser():
        figure = _plot_steps(steps, 1)
        height = 1050
    else:
        figure = _plot_steps(steps, 3)
        height = 520
    figures.show_figure(
        figure,
        key="steps",
        height=height,
        fixed_margins=True,
        alt="Five steps from a frame of sound to its MFCCs",
    )
    st.caption(
        "The frame is pre-emphasised first, which lifts its high frequencies. "
        "Coefficient 0, the overall level, is kept but not drawn."
    )


def _build_step_traces(frame_samples: Float32Array, window: str, coefficient_count: int) -> list[list[Trace]]:
    window_weights = get_window(WINDOWS[window], FRAME_LENGTH).astype(np.float32)
    power = compute_power_spectrum(frame_samples * window_weights)
    filters = cepstra.get_mel_filters()
    energies = power @ filters
    coefficients = cepstra.compute_cepstra(energies, cepstra.BAND_COUNT)
    time_axis = {"dx": 1000 / SAMPLE_RATE}
    band_axis = {"x0": 1}
    faint = {"line": {"color": GREY, "width": 1}}
    solid = {"line": {"color": ACCENT_COLOUR}}
    dotted = {"line": {"color": SECONDARY_COLOUR, "dash": "dot", "width": 3}}
    bars = {"type": "bar", "marker": {"color": ACCENT_COLOUR}}
    centres_hz = cepstra.compute_mel_centres_hz(cepstra.BAND_COUNT)
    # Alternate triangular filters form one continuous line, so two traces draw all 40.
    filter_traces = [
        faint | {"x": centres_hz, "y": (np.arange(cepstra.BAND_COUNT) + parity) % 2} for parity in (0, 1)
    ]
    bar_colours = np.where(
        np.arange(1, cepstra.BAND_COUNT) < coefficient_count, ACCENT_COLOUR, "rgba(140,140,140,0.35)"
    )
    return [
        [
            time_axis | faint | {"y": frame_samples, "name": "Frame"},
            time_axis | solid | {"y": frame_samples * window_weights, "name": "Windowed"},
            time_axis | dotted | {"y": window_weights * np.abs(frame_samples).max(), "name": "Window"},
        ],
        [solid | {"x": cepstra.BINS_HZ, "y": to_decibels(power), "name": "Spectrum"}],
        [
            *(trace | {"name": "Filters", "opacity": 0.4} for trace in filter_traces),
            bars
            | {
                "x": centres_hz,
                "y": energies / np.maximum(energies.max(), 1e-20),
                "name": "Energy",
                "width": 60,
            },
        ],
        [
            band_axis | solid | {"y": cepstra.compute_log_energies(energies), "name": "All 40 bands"},
            band_axis
            | dotted
            | {
                "y": to_log_mel_energies(coefficients[:coefficient_count]),
                "name": f"From {coefficient_count} coefficients",
            },
        ],
        # Coefficient 0 is the overall level, and would dominate the y-axis range.
        [band_axis | bars | {"y": coefficients[1:], "marker": {"color": bar_colours}, "name": "MFCC"}],
    ]


def _plot_steps(steps: list[list[Trace]], column_count: int) -> go.Figure:
    traces = []
    titles = []
    layout: Trace = {"showlegend": False}
    row_count = -(-len(steps) // column_count)
    small_font = {"font": {"size": 12}}
    for index, (step, (title, x_title, y_title)) in enumerate(zip(steps, _STEPS, strict=True)):
        axis = str(index + 1) if index else ""
        left = index % column_count * 1.08 / column_count
        top = 1 - index // column_count / (row_count - 0.39)
        x_domain = [left, min(left + 1.08 / column_count - 0.08, 1)]
        y_domain = [max(top - 0.6 / (row_count - 0.39), 0), top]
        traces += [trace | {"xaxis": f"x{axis}", "yaxis": f"y{axis}"} for trace in step]
        layout[f"xaxis{axis}"] = {
            "title": small_font | {"text": x_title},
            "anchor": f"y{axis}",
            "domain": x_domain,
            "automargin": False,
        }
        layout[f"yaxis{axis}"] = {
            "title": small_font | {"text": y_title},
            "anchor": f"x{axis}",
            "domain": y_domain,
            "automargin": False,
        }
        title_position = {
            "x": left,
            "y": top,
            "xref": "paper",
            "yref": "paper",
            "xanchor": "left",
            "yanchor": "bottom",
        }
        titles.append(title_position | {"text": f"<b>{title}</b>", "showarrow": False, "font": {"size": 13}})
    return build_unvalidated_figure(traces, layout | {"annotations": titles})
