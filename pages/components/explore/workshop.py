"""The Workshop view: the effect of audio transformations on a clip's features and verdicts."""

import time
from dataclasses import replace
from typing import Any

import streamlit as st

from pages.components import figures
from pages.components.access import get_visible_bundle
from pages.components.audio_sources import get_or_compute_in_session
from pages.components.explore import track_plots
from pages.components.explore.clip import (
    URL_BINDING,
    MeasuredClip,
    measure_clip,
    select_time,
    show_audio_player,
    show_introduction,
)
from pages.components.explore.statistics_table import show_statistics_table
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown
from ser.analysis import analyze_recording
from ser.analysis.wording import format_verdicts
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.audio.effect_chain import EffectChain
from ser.errors import EncoderError, NoSpeechError
from ser.features.sets import SETS
from ser.features.tracks import Tracks
from ser.models.bundle import ModelBundle

_MAX_DURATION_S = 6.0
_DEBOUNCE_S = 0.25
_SNR_OPTIONS_DB = {"None": None} | {f"{snr_db} dB": snr_db for snr_db in (30, 20, 15, 10, 5, 0)}
_DENOISERS = {"None": None, "Subtraction": "subtraction", "Wiener": "wiener", "MMSE": "mmse"}
_DISPLAYED_MEASURES = (
    "f0_hz_p50", "syllables_per_s", "formant_hz_2_mean", "centroid_hz_mean", "jitter_percent_mean",
    "shimmer_percent_mean", "hnr_db_mean",
)  # fmt: skip


def show_workshop_view(clip: MeasuredClip) -> None:
    show_introduction(
        "Change one thing at a time, and guess first which numbers will move. Shifting the pitch drags the formants "
        "with it. A phone line cuts all above 3400 Hz. A denoiser clears the pauses, and can leave a warble."
    )
    start_s = 0.0
    if clip.duration_s > _MAX_DURATION_S + 1:
        latest_s = round(clip.duration_s - _MAX_DURATION_S, 1)
        start_s = select_time("Work on 6 s, from", "from", latest_s, 0.0, digits=1)
    changes = _select_effects()
    excerpt = clip.waveform[int(start_s * SAMPLE_RATE) : int((start_s + _MAX_DURATION_S) * SAMPLE_RATE)]
    before = get_or_compute_in_session(
        "before", (clip, start_s), lambda: measure_clip(clip.name, clip.channel, excerpt)
    )
    changed_tracks = get_or_compute_in_session(
        "changed-tracks", (before, changes), lambda: Tracks(changes.apply(excerpt))
    )

    for column, tracks, title in zip(
        st.columns(2), (before.tracks, changed_tracks), ("Before", "After"), strict=True
    ):
        with column:
            show_audio_player(tracks.waveform, title)
    figure_column, statistics_column = st.columns([2.6, 1.4])
    with figure_column:
        _show_tracks(before.tracks, changed_tracks)
    # Statistics and verdicts are slower, so compute them after the figure is sent.
    after = get_or_compute_in_session(
        "after",
        changed_tracks,
        lambda: replace(clip, tracks=changed_tracks, statistics=SETS["compact"].statistics(changed_tracks)),
    )
    with statistics_column:
        show_statistics_table({"Before": before.statistics, "After": after.statistics}, _DISPLAYED_MEASURES)
        _show_verdicts(before, after)


def _select_effects() -> EffectChain:
    pitch_column, tempo_column, noise_column = st.columns(3, gap="medium")
    semitones = pitch_column.slider("Shift the pitch (semitones)", -12, 12, 0, key="pitch", **URL_BINDING)
    speed = tempo_column.slider("Tempo", 0.5, 2.0, 1.0, 0.1, "%.1f×", key="tempo", **URL_BINDING)
    snr = noise_column.select_slider(
        "Add noise, this far below the voice", _SNR_OPTIONS_DB, key="noise", **URL_BINDING
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        denoiser = st.segmented_control(
            "Denoise", _DENOISERS, default="None", required=True, key="denoise", **URL_BINDING
        )
        phone = st.toggle("Phone line", key="phone", **URL_BINDING)
        replay = st.toggle("Replay in a room", key="replay", **URL_BINDING)
        remove_silence = st.toggle("Remove silence", key="cut", **URL_BINDING)
    return EffectChain(
        remove_silence, semitones, speed, replay, _SNR_OPTIONS_DB[snr], phone, _DENOISERS[denoiser]
    )


def _show_tracks(before: Tracks, after: Tracks) -> None:
    pitches = [
        track_plots.build_line_trace(after["f0_hz"], 0, "Pitch after"),
        track_plots.build_line_trace(before["f0_hz"], 0, "Pitch before", is_secondary=True),
    ]
    rows: list[track_plots.Row] = [
        ("Frequency after (Hz)", 2, [track_plots.build_spectrogram_image(after.waveform, 0, "Narrow")]),
        ("Pitch (Hz)", 1, pitches),
    ]
    figure = track_plots.plot_stacked_rows(rows, 0, max(len(before), len(after)) / 100, showlegend=True)
    figures.show_figure(
        figure,
        key="changed",
        height=440,
        fixed_margins=True,
        alt="The changed spectrogram, and the pitch before and after",
    )


def _compute_verdicts(clip: MeasuredClip, bundle: ModelBundle) -> dict[str, str]:
    try:
        [analysis] = analyze_recording(Recording(clip.name, (clip.waveform,)), bundle, speakers=1)
    except NoSpeechError:
        return {}
    scores: list[Any] = [
        f"{escape_markdown(analysis.emotion.label)} {max(analysis.emotion.probabilities.values()):.0%}",
        f"score {analysis.spoof.score:.0%}",
        f"score {analysis.disguise.score:.0%}",
    ]
    verdicts = zip(format_verdicts(analysis).items(), scores, strict=False)
    return {
        title: f"**{escape_markdown(verdict.headline)}**, {score}" for (title, verdict), score in verdicts
    }


def _show_verdicts(before: MeasuredClip, after: MeasuredClip) -> None:
    bundle = get_visible_bundle()
    # Debounce: a widget change during the delay reruns the script before this run consumes any job quota.
    get_or_compute_in_session("settled", after, lambda: time.sleep(_DEBOUNCE_S))
    try:
        verdicts_before = run_cached_job(
            "verdicts-before", (before, bundle), lambda _: _compute_verdicts(before, bundle)
        )
        verdicts_after = run_cached_job(
            "verdicts-after", (after, bundle), lambda _: _compute_verdicts(after, bundle)
        )
    except EncoderError:
        st.caption("Verdicts need the speech encoder, which this server does not have.")
        return
    rows = [
        f"|{title}|{verdicts_before.get(title, 'No speech')}|{verdicts_after.get(title, 'No speech')}|"
        for title in verdicts_before | verdicts_after
    ]
    st.markdown(
        "\n".join(["|Verdict|Before|After|", "|:--|:--|:--|", *rows]) if rows else "No speech to judge."
    )
