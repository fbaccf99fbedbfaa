"""The transcript of a recording, which fills in while it is transcribed in the background."""

from collections.abc import Sequence
from functools import lru_cache, partial

import streamlit as st

from pages.components.analysis.background_transcription import (
    get_transcription_queue,
    get_transcription_status,
)
from pages.components.analysis.player_component import create_player_component
from pages.components.audio_sources import NamedAudio
from pages.components.model_download import format_download_progress, show_transcribe_button
from pages.components.text import escape_markdown
from ser.analysis import Analysis, report
from ser.analysis.encoded_recording import EncodedRecording
from ser.analysis.subtitles import to_srt, to_vtt
from ser.analysis.transcription import attach_transcripts
from ser.workflows.analysis.transcription import should_transcribe_automatically
from ser.workflows.analysis.transcription_queue import TranscriptionStatus

_POLL_INTERVAL_S = 0.7
_show_transcript_html = create_player_component(
    "transcript",
    css=report.TRANSCRIPT_CSS + ".lines { max-height: 22rem; overflow-y: auto; }",
    js=report.TRANSCRIPT_JS,
    connect_function="connectTranscript",
    update_function="updateTranscript",
)


def load_transcription(audio: NamedAudio, recording: EncodedRecording) -> TranscriptionStatus:
    """Return the transcription of `audio`. Its words have no speakers yet, so speaker edits do not affect it."""
    if get_transcription_status(audio).state == "idle" and should_transcribe_automatically():
        _submit_recording(audio, recording)
    get_transcription_queue(audio).prioritize(audio.key)
    return get_transcription_status(audio)


def _submit_recording(audio: NamedAudio, recording: EncodedRecording) -> None:
    voices = [encoded.voice for encoded in recording.voices]
    get_transcription_queue(audio).submit(audio.key, lambda: voices)


def show_transcription(
    audio: NamedAudio,
    recording: EncodedRecording,
    status: TranscriptionStatus,
    analyses: list[Analysis],
    names: Sequence[str],
) -> None:
    """Show the transcript so far, and rerun the page when it ends. If `status` is done, `analyses` must hold it."""
    is_pending = status.state == "pending"
    attach_words = lru_cache(maxsize=1)(partial(attach_transcripts, analyses))

    @st.fragment(run_every=_POLL_INTERVAL_S if is_pending else None)
    def show_lines() -> None:
        current_status = get_transcription_status(audio)
        if is_pending and current_status.state != "pending":
            st.rerun()
        show_transcript(attach_words(current_status.words) if is_pending else analyses, names)
        if is_pending:
            st.caption(format_download_progress() or "Transcribing…")

    st.subheader("What was said", anchor=False)
    with st.container(key="transcript", gap="xsmall"):
        show_lines()
        if status.state == "done":
            st.caption(report.TRANSCRIPT_CAVEAT if status.words else "No words were recognised.")
        if status.state == "failed":
            st.warning(f"There is no transcript, but the verdicts stand. {escape_markdown(status.error)}")
        if not status.is_requested:
            show_transcribe_button("Transcribe", partial(_submit_recording, audio, recording))


def show_transcript(analyses: list[Analysis], names: Sequence[str]) -> None:
    """Show the lines of `analyses`. A click plays one in the page's player."""
    _show_transcript_html(report.render_transcript_html(analyses, names))


def show_subtitle_buttons(analyses: list[Analysis], custom_names: Sequence[str]) -> None:
    if not any(analysis.transcript for analysis in analyses):
        return
    for suffix, mime_type, to_text in (("srt", "application/x-subrip", to_srt), ("vtt", "text/vtt", to_vtt)):
        st.download_button(
            f"Download the transcript ({suffix.upper()})",
            partial(to_text, analyses, custom_names),
            f"earmark-transcript.{suffix}",
            mime_type,
            icon=":material/download:",
            on_click="ignore",
        )
