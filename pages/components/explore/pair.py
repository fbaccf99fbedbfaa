"""The Two clips view: two clips side by side, and their largest differences."""

from itertools import islice

import streamlit as st

from pages.components import figures
from pages.components.explore import track_plots
from pages.components.explore.clip import (
    URL_BINDING,
    MeasuredClip,
    measure_clip,
    select_clip,
    show_audio_player,
    show_introduction,
    swap_clips,
)
from pages.components.explore.statistics_table import show_statistics_table
from pages.components.queue import run_cached_job
from ser import examples
from ser.audio.cleanup import normalise
from ser.features.summary import MEASURES, compute_differences
from ser.features.tracks import TRACKS

_OVERLAY_TRACK_NAMES = (
    "f0_hz",
    "intensity_db",
    "alpha_ratio_db",
    "centroid_hz",
    "zero_crossings_per_s",
    "hnr_db",
)
_TRACK_NAMES_BY_TITLE = {TRACKS[name].title: name for name in _OVERLAY_TRACK_NAMES}
# A smaller difference is within the variation between one actor's recordings.
_DIFFERENCE_THRESHOLD = 1.0


def show_pair_view(first: MeasuredClip) -> None:
    second = select_clip("second", "Second clip", examples.SHIFTED)
    show_introduction(
        "Listen to both and guess what differs, then check. Try one sentence said calmly and then angrily: with "
        "other words, speakers or microphones, those will explain some of the difference."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _TRACK_NAMES_BY_TITLE[
            st.selectbox("Draw together", _TRACK_NAMES_BY_TITLE, key="together", width=260, **URL_BINDING)
        ]
        normalize_level = st.toggle("Even out the volume", key="even", **URL_BINDING)
        if st.button(
            "Swap the clips", icon=":material/swap_vert:", help="The other views show the first clip."
        ):
            swap_clips()
            st.rerun()
    clips = [first, second]
    with st.container():
        if normalize_level:
            clips = run_cached_job(
                "evened",
                (first, second),
                lambda progress: [
                    measure_clip(clip.name, clip.channel, normalise(clip.waveform), progress)
                    for clip in (first, second)
                ],
                "Measuring…",
            )
    for column, clip, title in zip(st.columns(2), clips, ("The first clip", "The second clip"), strict=True):
        with column:
            show_audio_player(clip.waveform, title)

    text_column, figure_column = st.columns([1.4, 2.6])
    with figure_column:
        _show_tracks(*clips, name=name)
    with text_column:
        _show_differences(*clips)


def _show_tracks(first: MeasuredClip, second: MeasuredClip, *, name: str) -> None:
    lines = [
        track_plots.build_line_trace(first.tracks[name], 0, "First clip"),
        track_plots.build_line_trace(second.tracks[name], 0, "Second clip", is_secondary=True),
    ]
    rows: list[track_plots.Row] = [
        (track_plots.format_track_heading(name), 1.3, lines),
        ("First clip (Hz)", 1, [track_plots.build_spectrogram_image(first.waveform, 0, "Wide")]),
        ("Second clip (Hz)", 1, [track_plots.build_spectrogram_image(second.waveform, 0, "Wide")]),
    ]
    figure = track_plots.plot_stacked_rows(rows, 0, max(first.duration_s, second.duration_s), showlegend=True)
    figures.show_figure(
        figure, key="pair", height=620, fixed_margins=True, alt="One track and the spectrogram of each clip"
    )


def _show_differences(first: MeasuredClip, second: MeasuredClip) -> None:
    scaled_differences = compute_differences(first.statistics, second.statistics)
    voiced = [bool(clip.tracks.voiced.any()) for clip in (first, second)]
    if not all(voiced):
        if voiced[0]:
            subject = "Only the first clip has"
        elif voiced[1]:
            subject = "Only the second clip has"
        else:
            subject = "Neither clip has"
        st.markdown(f"**{subject} a voice in it**, so there is no pitch, melody or vowel to compare.")
        show_statistics_table({"First": first.statistics, "Second": second.statistics})
        return
    sentences = []
    for name, difference in islice(scaled_differences.items(), 3):
        if abs(difference) >= _DIFFERENCE_THRESHOLD:
            measure = MEASURES[name]
            first_value = first.statistics[name]
            second_value = second.statistics[name]
            description = measure.higher_phrase if difference > 0 else measure.lower_phrase
            sentences.append(
                f"- **{description}**: {measure.title.lower()} "
                f"{measure.format_with_unit(second_value)}, against {measure.format_with_unit(first_value)}"
            )
    st.markdown(
        "\n".join(["The second clip", "", *sentences]) if sentences else "**The two clips measure alike.**"
    )
    show_statistics_table({"First": first.statistics, "Second": second.statistics}, scaled_differences)
    st.caption(
        "The largest differences come first, each weighed against how much one actor's takes vary in it."
    )
