"""The result view of one recording: the player, the speakers and their verdicts, then the charts."""

from functools import lru_cache, partial
from html import escape

import streamlit as st

from pages.components.access import is_admin
from pages.components.analysis import speaker_edits, verdict_charts
from pages.components.analysis.cards import show_verdicts
from pages.components.analysis.cues import show_cues
from pages.components.analysis.player_component import create_player_component
from pages.components.analysis.transcript import load_transcription, show_subtitle_buttons, show_transcription
from pages.components.analysis.waveform import compute_peaks, show_player
from pages.components.audio_sources import NamedAudio
from pages.components.cases.call_actions import show_case_actions
from pages.components.label_form import show_label_form
from pages.components.queue import run_cached_job
from pages.components.sharing import show_share_form
from pages.components.text import escape_markdown
from ser import examples
from ser.analysis import Analysis, report, to_dict, to_rttm, wording
from ser.analysis.call_profile import CallResult
from ser.analysis.encoded_recording import EncodedRecording, encode_recording
from ser.analysis.transcription import attach_transcripts
from ser.array_types import Float32Array
from ser.audio.encode import mix_channels, to_playable
from ser.models.bundle import ModelBundle
from ser.runtime.progress import ProgressCallback

_show_timeline_html = create_player_component(
    "timeline", css=report.TIMELINE_CSS, js=report.TIMELINE_JS, connect_function="followPlayer"
)


def load_recording(audio: NamedAudio, bundle: ModelBundle) -> EncodedRecording:
    """Return the encoded recording with the user's speaker edits applied.

    Edits are keyed by the audio alone: a model version changes the verdicts, but not the diarization.
    """
    recording = run_cached_job("recording", (audio.key, bundle), partial(_encode_audio, audio, bundle))
    return speaker_edits.apply_edits(recording, audio.key)


def show_recording(audio: NamedAudio, bundle: ModelBundle, baseline: Float32Array | None) -> None:
    key = audio.key
    recording = load_recording(audio, bundle)
    analyses = recording.build_analyses(baseline)
    names = speaker_edits.disambiguate_names(wording.get_speaker_names(analyses, recording.custom_names))
    has_multiple_speakers = len(analyses) > 1

    playable, peak_heights = run_cached_job(
        "playable", key, lambda _: _prepare_playback(recording), "Preparing the player…"
    )
    transcription = load_transcription(audio, recording)
    if transcription.state == "done":
        analyses = attach_transcripts(analyses, transcription.words)
    show_player(analyses, playable, peak_heights)
    show_summary(analyses, names, baseline)
    with st.container():
        if is_admin():
            show_case_actions(audio, recording, baseline, transcription)
    corrections = tuple(edit.description for edit in speaker_edits.get_edits(key))
    show_share_form(
        key, CallResult(tuple(analyses), recording.custom_names, corrections), playable, peak_heights
    )
    show_transcription(audio, recording, transcription, analyses, names)
    if has_multiple_speakers or len(recording.voices[0].encoded_windows[0].block_embeddings):
        speaker_edits.show_edit_form(recording, analyses, names, key)

    index = speaker_edits.select_speaker(analyses, names, key)
    st.subheader("Why", anchor=False)
    verdict_charts.show_emotion_charts(analyses[index], bundle.heads.emotion)
    _show_chart_tabs(recording, analyses[index], key=f"{key}-{index}-{hash(speaker_edits.get_edits(key))}")
    if not audio.is_example:
        show_label_form(
            audio.data,
            recording.voices[index].voice if has_multiple_speakers else None,
            names[index],
            analyses[0].duration_s,
        )
    show_numbers(analyses[index], expanded_depth=2 if len(analyses[index].timeline) == 1 else 1)
    _show_download_buttons(audio, recording, analyses, playable, list(corrections))
    st.caption(f"Model version: {escape_markdown(bundle.heads.version)}, on weights {analyses[0].base}")


def show_summary(analyses: list[Analysis], names: list[str], baseline: Float32Array | None = None) -> None:
    """Draw the cues, the verdicts, the call summary and the timeline."""
    show_cues(analyses, names)
    _show_verdicts(analyses, names, baseline)
    with st.container():
        if len(analyses) > 1 or len(analyses[0].timeline) > 1:
            _show_timeline_html(report.render_timeline_html(analyses, names, include_cues=False))


@st.fragment
def show_numbers(analyses: Analysis | list[Analysis], *, expanded_depth: int) -> None:
    """Draw "All the numbers". The JSON viewer is slow, so it is sent only once the expander is open."""
    with st.expander("All the numbers", key="all-numbers", on_change="rerun") as expander:
        if expander.open:
            values = to_dict(analyses) if isinstance(analyses, Analysis) else list(map(to_dict, analyses))
            st.json(values, expanded=expanded_depth)


def _encode_audio(audio: NamedAudio, bundle: ModelBundle, progress: ProgressCallback) -> EncodedRecording:
    if audio.is_example and audio.name in examples.TITLES:
        return _encode_example(audio, bundle)
    return encode_recording(audio.decode_recording(), bundle, progress)


@lru_cache(maxsize=len(examples.TITLES))
def _encode_example(audio: NamedAudio, bundle: ModelBundle) -> EncodedRecording:
    """Encode a bundled example. The cached result is shared by all visitors."""
    return encode_recording(audio.decode_recording(), bundle)


def _prepare_playback(recording: EncodedRecording) -> tuple[tuple[bytes, str], list[float]]:
    waveform = mix_channels(encoded.voice for encoded in recording.voices)
    return to_playable(waveform), compute_peaks(waveform)


def _show_verdicts(analyses: list[Analysis], names: list[str], baseline: Float32Array | None) -> None:
    with st.container(key="verdicts", gap="xsmall"):
        for analysis, name in zip(analyses, names, strict=True):
            if report.should_show_names(analyses, names):
                st.html(
                    f'<h2 style="--ink: {wording.get_speaker_colour(analysis.speaker)}">{escape(name)}</h2>'
                )
            show_verdicts(analysis)
            st.caption(wording.format_voice_notes(analysis))
    if baseline is not None and not any(analysis.emotion.baseline for analysis in analyses):
        st.info("No voice here sounds like your baseline, so it is not used.", icon=":material/tune:")


def _show_chart_tabs(recording: EncodedRecording, analysis: Analysis, *, key: str) -> None:
    encoded = recording.voices[analysis.speaker]
    views = {
        "Restored voice": lambda: verdict_charts.show_restored_voice(encoded.voice, analysis, key),
        "Sound": lambda: verdict_charts.show_audio_charts(encoded.voice, key),
        "Synthetic?": lambda: verdict_charts.show_spoof_charts(recording, encoded, key),
    }
    if analysis.disguise.verdict != "shifted":
        del views["Restored voice"]
    if analysis.is_whispered:
        del views["Synthetic?"]
    for tab, show_view in zip(
        st.tabs(list(views), on_change="rerun", key=f"view-{key}"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                show_view()


def _show_download_buttons(
    audio: NamedAudio,
    recording: EncodedRecording,
    analyses: list[Analysis],
    playable: tuple[bytes, str],
    edit_descriptions: list[str],
) -> None:
    # Without `wrap`, each button forces a layout, to find whether its label is truncated.
    with st.container(horizontal=True):
        st.download_button(
            "Download a report",
            lambda: report.render_report_html(
                recording, analyses, original=audio.data, playable=playable, corrections=edit_descriptions
            ),
            "earmark-report.html",
            "text/html",
            icon=":material/download:",
            help="One HTML file with the sound, the verdicts and how often each is wrong. It prints well.",
            on_click="ignore",
            wrap=True,
        )
        st.download_button(
            "Download the turns (RTTM)",
            lambda: to_rttm(analyses, recording.custom_names),
            "earmark-turns.rttm",
            "text/plain",
            icon=":material/download:",
            on_click="ignore",
            wrap=True,
        )
        show_subtitle_buttons(analyses, recording.custom_names)
