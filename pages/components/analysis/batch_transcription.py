"""Starts a batch's transcription, shows its progress, and reruns the page when it ends."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from pages.components.analysis.background_transcription import get_transcription_status, submit_calls
from pages.components.audio_sources import NamedAudio
from pages.components.model_download import format_download_progress, show_transcribe_button
from pages.components.text import escape_markdown, format_count
from ser.analysis.call_profile import CallProfile
from ser.workflows.analysis.transcription import should_transcribe_automatically

_POLL_INTERVAL_S = 1


def show_batch_transcription(calls: Sequence[tuple[NamedAudio, CallProfile]]) -> None:
    untranscribed = [(audio, profile) for audio, profile in calls if profile.result.words is None]
    if not untranscribed:
        return
    if should_transcribe_automatically():
        submit_calls([call for call in untranscribed if get_transcription_status(call[0]).state == "idle"])
    statuses = [get_transcription_status(audio) for audio, _ in untranscribed]

    @st.fragment(run_every=_POLL_INTERVAL_S)
    def show_progress() -> None:
        states = [get_transcription_status(audio).state for audio, _ in calls]
        if "pending" not in states:
            st.rerun()
        done_count = states.count("done")
        text = f"Transcribing, for cues and shared scripts: {done_count:,} of {len(calls):,}"
        st.progress(done_count / len(calls), format_download_progress() or text)

    if any(status.is_requested for status in statuses):
        show_progress()
        return
    if errors := [status.error for status in statuses if status.state == "failed"]:
        st.warning(
            f"{format_count(len(errors), 'call')} could not be transcribed, but the verdicts stand. "
            f"{escape_markdown(errors[0])}"
        )
    show_transcribe_button(
        "Transcribe the calls",
        partial(submit_calls, untranscribed),
        "Finds the cues in their words, and the scripts that they share.",
    )
