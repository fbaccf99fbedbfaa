"""What the admin sees under one call's result: the saved cases that match it, and the form that saves it."""

import streamlit as st

from pages.components.analysis.speaker_edits import get_edits
from pages.components.audio_sources import NamedAudio
from pages.components.cases.related import exclude_current_recording, search_related_calls, show_related_calls
from pages.components.cases.save_form import show_save_form
from pages.components.queue import run_cached_job
from ser.analysis.call_profile import CallProfile, build_call_profile
from ser.analysis.encoded_recording import EncodedRecording
from ser.array_types import Float32Array
from ser.workflows.analysis.transcription_queue import TranscriptionStatus
from ser.workflows.cases.storage import get_cases_revision


def show_case_actions(
    audio: NamedAudio,
    recording: EncodedRecording,
    baseline: Float32Array | None,
    transcription: TranscriptionStatus,
) -> None:
    has_words = transcription.state == "done"
    edits = get_edits(audio.key)

    def build_profile(_progress: object) -> CallProfile:
        corrections = [edit.description for edit in edits]
        profile = build_call_profile(recording, recording.build_analyses(baseline), corrections)
        return profile.with_words(transcription.words) if has_words else profile

    profile_key = (
        audio.key,
        recording.bundle,
        edits,
        None if baseline is None else baseline.tobytes(),
        has_words,
    )
    revision = get_cases_revision()
    with st.container(gap=None):
        profile = run_cached_job("call-profile", profile_key, build_profile, "Searching the saved cases…")
        related = run_cached_job(
            "related-calls",
            (profile_key, revision),
            lambda _: search_related_calls(profile, recording.bundle),
            "Searching the saved cases…",
        )
        show_related_calls(exclude_current_recording(related, audio.key), audio.key)
    show_save_form([(audio, profile)])
