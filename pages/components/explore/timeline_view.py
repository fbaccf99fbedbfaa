"""The Clip view: feature tracks on one time axis, with playback, statistics and export."""

from functools import partial
from typing import Any

import streamlit as st

from pages.components import figures
from pages.components.audio_sources import get_or_compute_in_session
from pages.components.explore import track_plots
from pages.components.explore.clip import (
    URL_BINDING,
    MeasuredClip,
    build_slider_key,
    select_time,
    show_audio_player,
    show_introduction,
)
from pages.components.explore.statistics_table import show_statistics_table
from pages.components.queue import make_queued_download, run_cached_job
from ser.analysis.feature_tables import to_feature_csv
from ser.features.linear_prediction import TELEPHONE_CEILING_HZ
from ser.features.sets import SETS
from ser.features.tracks import MIN_DURATION_S, TRACKS, Tracks
from ser.features.vowels import CEILINGS_HZ
from ser.runtime.progress import ProgressCallback

_CEILINGS_HZ = {f"{hz / 1000:g} kHz": hz for hz in (TELEPHONE_CEILING_HZ, *CEILINGS_HZ.values())}
_EXTRA_TRACKS = {
    TRACKS[name].title: name for name in TRACKS if name not in ("f0_hz", "intensity_db", "formant_hz")
}


def show_timeline_view(clip: MeasuredClip) -> None:
    show_introduction(
        "Vowels are the bright stretches, and the dots on them are formants: the mouth's resonances, which tell "
        "one vowel from another. A wide band shows each pulse of the vocal folds as an upright stripe. A narrow "
        "band shows the harmonics, which rise and fall with the pitch."
        + ("" if track_plots.is_mobile_browser() else " Drag across the picture to pick a stretch.")
    )
    full_span = 0.0, clip.duration_s
    top, bottom = st.container(), st.container()
    controls, results = (bottom, top) if track_plots.is_mobile_browser() else (top, bottom)
    with controls:
        start_s, end_s = select_time("Stretch", "stretch", clip.duration_s, full_span)
    start_s = min(start_s, clip.duration_s - MIN_DURATION_S)
    end_s = max(end_s, start_s + MIN_DURATION_S)
    with controls.container(horizontal=True, vertical_alignment="bottom"):
        bandwidth = st.segmented_control(
            "Band", track_plots.BANDWIDTHS, default="Wide", required=True, key="band", **URL_BINDING
        )
        ceiling_label = st.segmented_control(
            "Seek formants up to",
            _CEILINGS_HZ,
            help="5 kHz suits men, 5.5 women and 8 children. Default: 5.5, or 3.4 for sound from a telephone.",
            key="formants",
            **URL_BINDING,
        )
        extra_track = st.selectbox(
            "Also draw", _EXTRA_TRACKS, None, placeholder="Another feature", key="also", **URL_BINDING
        )
        zoom = st.toggle("Zoom to the stretch", key="zoom", **URL_BINDING)

    tracks = _compute_tracks_for_ceiling(
        clip, _CEILINGS_HZ[ceiling_label] if ceiling_label else clip.tracks.ceiling_hz
    )
    if extra_track:
        run_cached_job(
            "extra-track",
            (tracks, extra_track),
            partial(tracks.compute_tracks, [_EXTRA_TRACKS[extra_track]]),
            "Measuring…",
        )
    span_tracks = tracks.slice_time(start_s, end_s)
    figure_column, statistics_column = (
        (results, st.container()) if track_plots.is_mobile_browser() else results.columns([3, 1.2])
    )
    with figure_column:
        highlighted_span = None if zoom or (start_s, end_s) == full_span else (start_s, end_s)
        _show_timeline(
            span_tracks if zoom else tracks, start_s if zoom else 0, highlighted_span, bandwidth, extra_track
        )
    with statistics_column:
        show_audio_player(span_tracks.waveform, f"From {start_s:.2f} to {end_s:.2f} s")
        statistics = get_or_compute_in_session(
            "stretch-numbers", (tracks, start_s, end_s), lambda: SETS["compact"].statistics(span_tracks)
        )
        show_statistics_table({"This stretch": statistics})
    _show_csv_export(clip)


def _compute_tracks_for_ceiling(clip: MeasuredClip, ceiling_hz: int) -> Tracks:
    def measure_tracks(progress: ProgressCallback) -> Tracks:
        tracks = Tracks(clip.waveform, ceiling_hz=ceiling_hz)
        tracks.compute_tracks(SETS["compact"].tracks, progress)
        return tracks

    if ceiling_hz == clip.tracks.ceiling_hz:
        st.empty()
        return clip.tracks
    return run_cached_job("other-formants", (clip, ceiling_hz), measure_tracks, "Measuring…")


def _show_timeline(
    tracks: Tracks,
    start_s: float,
    highlighted_span: tuple[float, float] | None,
    bandwidth: str,
    extra_track: str | None,
) -> None:
    spectrum = [
        track_plots.build_spectrogram_image(tracks.waveform, start_s, bandwidth),
        *track_plots.build_formant_traces(tracks["formant_hz"], start_s),
    ]
    rows: list[track_plots.Row] = [
        (
            "Waveform",
            1,
            [
                get_or_compute_in_session(
                    "waveform", tracks, lambda: figures.build_waveform_trace(tracks.waveform, start_s)
                )
            ],
        ),
        ("Frequency (Hz)", 2.6, spectrum),
        ("Pitch (Hz)", 1.1, [track_plots.build_line_trace(tracks["f0_hz"], start_s, "Pitch")]),
        ("Intensity (dB)", 1.1, [track_plots.build_line_trace(tracks["intensity_db"], start_s, "Intensity")]),
    ]
    if extra_track:
        name = _EXTRA_TRACKS[extra_track]
        title = TRACKS[name].unit if tracks[name].ndim == 1 else "Number"
        rows.append((title or "Value", 1.4, [track_plots.build_track_trace(tracks, name, start_s)]))
    shapes = []
    if highlighted_span:
        box = {"x0": highlighted_span[0], "x1": highlighted_span[1], "y0": 0, "y1": 1, "yref": "paper"}
        shapes.append(box | {"fillcolor": "rgba(20,146,159,0.16)", "line": {"color": figures.ACCENT_COLOUR}})
    figure = track_plots.plot_stacked_rows(
        rows, start_s, start_s + len(tracks) / 100, shapes=shapes, selectdirection="h"
    )
    # On a phone, dragging on the figure must scroll the page.
    drag_options: dict[str, Any] = {"drag_mode": "select", "selection_mode": "box"}
    drag_options["on_select"] = partial(_store_dragged_span, start_s, start_s + len(tracks) / 100)
    figures.show_figure(
        figure,
        key="timeline",
        height=660 if extra_track else 540,
        fixed_margins=True,
        alt="The waveform, spectrogram, formants, pitch and intensity over time",
        **({} if track_plots.is_mobile_browser() else drag_options),
    )
    if extra_track:
        st.caption(f"Bottom row: {track_plots.format_track_heading(_EXTRA_TRACKS[extra_track])}.")


def _store_dragged_span(earliest_s: float, latest_s: float) -> None:
    for box in st.session_state["timeline"].selection.box[-1:]:
        st.session_state[build_slider_key("stretch")] = tuple(
            round(min(max(time_s, earliest_s), latest_s), 2) for time_s in sorted(box["x"])
        )


def _show_csv_export(clip: MeasuredClip) -> None:
    with st.expander("Export the whole clip's features as CSV", icon=":material/download:"):
        name = st.selectbox(
            "Feature set", SETS, format_func=lambda name: f"{name}: {SETS[name].description}", key="export"
        )
        feature_set = SETS[name]
        run_cached_job(
            "exported", (clip, name), partial(clip.tracks.compute_tracks, feature_set.tracks), "Measuring…"
        )
        with st.container(horizontal=True):
            for label, kind in (
                ("Statistics, one row", "statistics"),
                ("Tracks, a row each 10 ms", "tracks"),
            ):
                build_csv = partial(
                    to_feature_csv, clip.name, clip.channel, clip.tracks, feature_set, frames=kind == "tracks"
                )
                st.download_button(
                    label,
                    make_queued_download(build_csv),
                    f"{name}-{kind}.csv",
                    "text/csv",
                    on_click="ignore",
                )
