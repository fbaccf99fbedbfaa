"""The input with which a visitor supplies one voice to compare."""

from typing import NamedTuple

import streamlit as st

from pages.components.analysis.verdict_charts import extract_excerpt
from pages.components.audio_sources import NamedAudio, select_audio_inputs
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown, show_error
from ser.analysis.comparison import SpeakerSample, describe_voice, find_main_voice, to_speaker_sample
from ser.analysis.encoded_recording import encode_recording
from ser.analysis.encoding import EncodedVoice
from ser.analysis.report.source import ReportSource, build_report_source
from ser.analysis.wording import format_disguise, format_spoof
from ser.audio.decode import Recording
from ser.audio.encode import to_playable, to_wav
from ser.errors import AudioError
from ser.models.bundle import ModelBundle


class SelectedVoice(NamedTuple):
    audio: NamedAudio
    recording: Recording
    encoded: EncodedVoice
    sample: SpeakerSample

    def to_report_source(self) -> ReportSource:
        return build_report_source(
            self.recording, self.audio.data, to_playable(self.encoded.voice.extract_speech())
        )


def select_voice(title: str, key: str, bundle: ModelBundle) -> SelectedVoice | None:
    """Draw the input, a player and the spoof and pitch-shift verdicts. Return None until a voice is selected."""
    st.subheader(title, anchor=False)
    if not (audio_inputs := select_audio_inputs(key)):
        return None
    [audio] = audio_inputs
    cache_key = audio.key, bundle
    try:
        recording = run_cached_job(
            key, cache_key, lambda progress: encode_recording(audio.decode_recording(), bundle, progress)
        )
    except AudioError as error:
        show_error(error)
        return None
    voices = recording.voices
    selected_index = find_main_voice(recording.voices, bundle.thresholds)
    if len(voices) > 1:
        option_labels = [
            f"Speaker {index + 1}: {describe_voice(voice, bundle)}" for index, voice in enumerate(voices)
        ]
        if voices[0].voice.channel == voices[-1].voice.channel:
            option_labels.append("It is all one person")
        question = f"{len(voices)} people speak here. Who is meant?"
        selected_index = st.radio(
            question,
            range(len(option_labels)),
            selected_index,
            option_labels.__getitem__,
            key=f"{key}-who-{audio.key}",
            persist_state="session",
        )
    if selected_index is None:
        return None
    if selected_index == len(voices):
        voices = run_cached_job(
            f"{key}-one", cache_key, lambda progress: recording.with_speaker_count(1, progress)
        ).voices
        selected_index = 0
    st.audio(to_wav(extract_excerpt(voices[selected_index].voice).extract_speech()), alt=title)
    speaker = to_speaker_sample(audio.name, voices[selected_index])
    spoof = format_spoof(speaker.summary.spoof)
    disguise = format_disguise(speaker.summary.disguise)
    restoration_note = (
        " That is undone before comparing." if speaker.summary.disguise.verdict == "shifted" else ""
    )
    st.markdown(
        f"Natural or synthetic: **{spoof.headline}**. {escape_markdown(spoof.detail)}\n\n"
        f"Pitch: **{disguise.headline}**. {escape_markdown(disguise.detail)}{restoration_note}"
    )
    return SelectedVoice(audio, recording.recording, voices[selected_index], speaker)
