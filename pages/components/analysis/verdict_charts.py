"""The charts that explain each verdict on one voice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import streamlit as st
from scipy.special import logit

from pages.components import figures
from pages.components.analysis import static_charts
from pages.components.queue import make_queued_download, run_cached_job
from pages.components.scripts import build_import
from ser import examples
from ser.analysis import Analysis, wording
from ser.analysis.encoded_recording import EncodedRecording
from ser.analysis.encoding import EncodedVoice
from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.audio.shift import shift_pitch
from ser.audio.spans import Span, intersect_spans
from ser.audio.speech_windows import SpeechWindow
from ser.features.pitch import remove_pitch_outliers, track_pitch
from ser.features.teager import compute_teager_profile
from ser.models.emotion_head import EmotionHead
from ser.models.scorers import sigmoid

_EXCERPT_DURATION_S = 20
_AUDIO_CAPTION = (
    "Bright bands are the voice's energy at each frequency. "
    "Pitch is drawn only where the vocal folds vibrate."
)


def install_chart_tooltip() -> None:
    script = f"{build_import('analysis/chart_tooltips.mjs', 'installChartTooltip')}installChartTooltip();"
    st.container(key="unseen-tooltip").html(
        f'<script type="module">{script}</script>', unsafe_allow_javascript=True
    )


def extract_excerpt(voice: SpeechWindow) -> SpeechWindow:
    """Return the first `_EXCERPT_DURATION_S` seconds of `voice`, for the player beside a verdict."""
    return voice.slice_speech(0, _EXCERPT_DURATION_S)


def show_emotion_charts(analysis: Analysis, head: EmotionHead) -> None:
    caption = "Arousal is heard directly. Valence is derived from the emotions' probabilities."
    rated_axes = " and ".join(axis for axis in ("valence", "arousal") if getattr(head, axis))
    if rated_axes:
        caption += f" For sound like the clips that listeners rated, their ratings decide the {rated_axes}."
    st.html(static_charts.render_emotion_charts(analysis.emotion, caption))


def show_audio_charts(voice: SpeechWindow, key: str) -> None:
    start_s = 0
    max_start_s = int(np.ceil(len(voice.waveform) / SAMPLE_RATE)) - _EXCERPT_DURATION_S
    if max_start_s > 0:
        default_start_s = min(int(voice.start_s), max_start_s)
        start_s = st.slider(
            f"Draw {_EXCERPT_DURATION_S} seconds, from second",
            0,
            max_start_s,
            default_start_s,
            key=f"from-{key}",
        )
    excerpt = Span(start_s, start_s + _EXCERPT_DURATION_S).slice_waveform(voice.waveform)
    st.html(static_charts.render_audio_chart(excerpt, start_s) + static_charts.render_caption(_AUDIO_CAPTION))


@cache
def _compute_natural_teager_profile() -> Float32Array:
    return compute_teager_profile(decode(examples.get_example_path(examples.NATURAL)).channels[0])


def show_spoof_charts(recording: EncodedRecording, encoded: EncodedVoice, key: str) -> None:
    head = recording.bundle.heads.detector
    st.write(f"**Among known clips.** {wording.VOICE_CLONE_CAVEAT}")
    reference_scores = {
        "Known natural": head.natural_percentiles,
        "Known synthetic": head.synthetic_percentiles,
    }
    unsure_range = (
        recording.bundle.thresholds.detector_lower_log_odds,
        recording.bundle.thresholds.detector_upper_log_odds,
    )
    log_odds = float(logit(np.clip(encoded.spoof.score, 0.0001, 0.9999)))
    figure = figures.plot_score_distributions(
        log_odds,
        reference_scores,
        unsure_range,
        x_title="Evidence of synthesis (log-odds)",
        marker_label="The suspect stretch" if encoded.spoof.partial else "This voice",
    )
    figures.show_figure(figure, key="known", height=260)

    st.write("**Over time.** Short stretches are less certain than the whole. The line marks the threshold.")
    scores = run_cached_job(
        "spoof-over-time", (key, recording.bundle), lambda _: recording.compute_spoof_curve(encoded)
    )
    figure = figures.plot_lines({"Score": scores}, x_title="Time (s)", y_title="Synthetic score")
    figure.update_traces(mode="lines+markers").update_yaxes(range=[0, 1.05])
    figure.add_hline(
        float(sigmoid(recording.bundle.thresholds.detector_upper_log_odds)),
        line={"color": figures.GREY, "dash": "dash"},
    )
    figures.show_figure(figure, key="over-time", height=220)

    st.write(
        "**Teager energy in the clearest vowel.** Each closing of the vocal folds makes a burst. Synthesis and "
        "replay tend to smear the bursts, but so does a room: this illustrates, and does not decide, the verdict."
    )
    profiles = {
        "This clip": compute_teager_profile(encoded.windows[0].extract_speech()),
        "A natural voice": _compute_natural_teager_profile(),
    }
    series = {
        name: (np.arange(len(energy)) * (1000 / SAMPLE_RATE), energy) for name, energy in profiles.items()
    }
    figures.show_figure(
        figures.plot_lines(series, x_title="Time (ms)", y_title="Energy (share of peak)"),
        key="teager",
        height=240,
    )


def _undo_pitch_shift(waveform: Waveform, spans: Sequence[Span], semitones: float) -> Waveform:
    """Return a copy of `waveform` with `spans` shifted by `-semitones`. Other speakers' audio is unchanged."""
    restored_channel = waveform.astype(np.float32)
    for segment in (span.slice_waveform(restored_channel) for span in spans):
        segment[:] = shift_pitch(segment, -semitones)
    return restored_channel


def show_restored_voice(voice: SpeechWindow, analysis: Analysis, key: str) -> None:
    estimated_semitones = analysis.disguise.semitones
    st.write(
        f"The shift is measured at **{estimated_semitones:+.1f} semitones**. Adjust it until the voice sounds natural."
    )
    semitones = st.slider(
        "Shift to undo (semitones)",
        -12.0,
        12.0,
        estimated_semitones,
        0.1,
        "%+.1f",
        key=f"undo-{key}-{estimated_semitones}",
    )
    shifted_voice = replace(
        voice,
        spans=tuple(part for span in analysis.disguise.spans for part in intersect_spans(voice.spans, span)),
    )
    recorded = extract_excerpt(shifted_voice).extract_speech()
    restored = shift_pitch(recorded, -semitones)
    st.audio(to_wav(restored), alt="The restored voice")
    if shifted_voice.speech_s > _EXCERPT_DURATION_S:
        st.caption(
            f"The player has the first {_EXCERPT_DURATION_S} seconds of the shifted speech, "
            "and the download has it all."
        )
    st.download_button(
        "Download the restored voice",
        make_queued_download(
            lambda: to_wav(_undo_pitch_shift(voice.waveform, analysis.disguise.spans, semitones))
        ),
        "restored-voice.wav",
        "audio/wav",
        icon=":material/download:",
        on_click="ignore",
    )
    tracks = {
        "Restored": remove_pitch_outliers(track_pitch(restored)),
        "As recorded": remove_pitch_outliers(track_pitch(recorded)),
    }
    series = {name: (track.times_s, track.f0_hz) for name, track in tracks.items()}
    figures.show_figure(
        figures.plot_lines(series, x_title="Time in the player (s)", y_title="Pitch (Hz)"),
        key="tracks",
        height=260,
    )
