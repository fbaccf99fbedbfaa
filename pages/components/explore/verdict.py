"""The Why this verdict view: attribution of the model's scores, and a comparison with acted emotions."""

from functools import partial

import numpy as np
import streamlit as st

from pages.components import figures
from pages.components.access import get_visible_bundle
from pages.components.analysis.cards import show_verdicts
from pages.components.explore import box_plots, track_plots
from pages.components.explore.clip import URL_BINDING, MeasuredClip, show_audio_player
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown
from ser.analysis import Analysis
from ser.analysis.attribution import Attribution, compute_attribution
from ser.analysis.encoded_recording import encode_recording
from ser.array_types import Float32Array
from ser.audio.decode import Recording
from ser.errors import EncoderError, NoSpeechError
from ser.features.summary import MEASURES, load_typical_values
from ser.models.bundle import ModelBundle
from ser.runtime.progress import ProgressCallback

_MEASURES_BY_TITLE = {
    "Pitch": "f0_hz_p50",
    "Pitch range": "f0_st_range",
    "Loudness": "alpha_ratio_db_voiced_mean",
    "Pace": "syllables_per_s",
}
_SEXES = {"Women": "female", "Men": "male"}
# By default, a voice with a higher median pitch is compared with female actors.
_FEMALE_PITCH_THRESHOLD_HZ = 165


def show_verdict_view(clip: MeasuredClip) -> None:
    bundle = get_visible_bundle()
    st.subheader("What the model leant on", anchor=False)
    analysis = None
    with st.container():
        try:
            analysis, attribution = run_cached_job(
                "attribution", (clip, bundle), partial(_compute_attribution, clip, bundle)
            )
        except (EncoderError, NoSpeechError) as error:
            st.info(escape_markdown(str(error)))
        else:
            show_verdicts(analysis)
            _show_attribution(clip, analysis, attribution)
    st.divider()
    st.subheader("How the clip compares with acted emotions", anchor=False)
    _show_actor_comparison(clip, analysis)


def _compute_attribution(
    clip: MeasuredClip, bundle: ModelBundle, progress: ProgressCallback
) -> tuple[Analysis, Attribution]:
    recording = encode_recording(Recording(clip.name, (clip.waveform,)), bundle, progress, speakers=1)
    return recording.build_analyses()[0], compute_attribution(recording.voices[0], bundle, progress)


def _show_attribution(clip: MeasuredClip, analysis: Analysis, attribution: Attribution) -> None:
    st.write(
        "Each stretch was cut out in turn, and the model judged the rest. A bar above the line marks a stretch "
        "that raised the score, and one below it a stretch that lowered it. Short bars everywhere mean that "
        "the evidence is spread through the clip."
    )
    scores = {name: attribution.emotions[name] for name in analysis.emotion.probabilities}
    scores |= {"synthetic": attribution.synthetic, "pitch shifted": attribution.shifted}
    name = st.selectbox("Evidence for", scores, key="score", width=260, **URL_BINDING)
    score_drops = scores[name]
    top_span = attribution.segments[int(score_drops.argmax())]
    _show_attribution_chart(clip, attribution, score_drops)
    if score_drops.max() > 0:
        excerpt = top_span.extent.slice_waveform(clip.waveform)
        show_audio_player(
            excerpt,
            f"Most for {escape_markdown(name)}: from {top_span.start_s:.1f} to {top_span.end_s:.1f} s",
        )
    else:
        st.caption(f"No stretch speaks for {escape_markdown(name)} more than the others do.")


def _show_attribution_chart(clip: MeasuredClip, attribution: Attribution, score_drops: Float32Array) -> None:
    starts_s, ends_s = np.array([(span.start_s, span.end_s) for span in attribution.segments], np.float32).T
    bar_colours = {"color": np.where(score_drops > 0, figures.SECONDARY_COLOUR, figures.GREY).tolist()}
    bars = {
        "type": "bar",
        "x": (starts_s + ends_s) / 2,
        "width": 0.94 * (ends_s - starts_s),
        "y": score_drops,
    }
    rows: list[track_plots.Row] = [
        ("Change in log-odds", 2, [bars | {"marker": bar_colours, "name": "Effect"}]),
        ("Waveform", 1, [figures.build_waveform_trace(clip.waveform, 0)]),
    ]
    figure = track_plots.plot_stacked_rows(rows, 0, clip.duration_s)
    figures.show_figure(
        figure, key="moments", height=380, fixed_margins=True, alt="Each stretch's effect on the score"
    )


def _show_actor_comparison(clip: MeasuredClip, analysis: Analysis | None) -> None:
    st.write(
        "**This describes the clip. It does not explain the model,** which hears far more than these numbers. "
        "The boxes hold the middle half of the clips by actors in EmoDB and RAVDESS. Loudness is measured as vocal "
        "effort, the share of high frequencies, which does not depend on how near the microphone was."
    )
    is_high_pitched = (
        analysis.voice.type != "man"
        if analysis
        else clip.statistics["f0_hz_p50"] > _FEMALE_PITCH_THRESHOLD_HZ
    )
    with st.container(horizontal=True):
        title = st.segmented_control(
            "Measure", _MEASURES_BY_TITLE, default="Pitch", required=True, key="measure", **URL_BINDING
        )
        selected_actors = st.segmented_control(
            "Actors", _SEXES, key="actors", help="Default: by the voice.", **URL_BINDING
        )
    actors = selected_actors or ("Women" if is_high_pitched else "Men")
    name = _MEASURES_BY_TITLE[title]
    value = clip.statistics[name]
    percentiles = load_typical_values()[name][_SEXES[actors]]
    matching_emotions = [
        emotion
        for emotion, (_, lower_quartile, _, upper_quartile, _) in percentiles.items()
        if lower_quartile <= value <= upper_quartile
    ]
    if np.isnan(value):
        st.write("This clip has no voiced sound to measure that in.")
    else:
        comparison = (
            f"usual for {actors.lower()} who act {' or '.join(matching_emotions)}"
            if matching_emotions
            else f"outside every box for {actors.lower()}"
        )
        st.write(
            f"{MEASURES[name].title}: **{MEASURES[name].format_with_unit(value)}**, which is {comparison}."
        )
    figure = box_plots.plot_by_emotion(percentiles, MEASURES[name].heading, value)
    figures.show_figure(figure, key="typical", height=340, alt=f"{title} in each acted emotion")
