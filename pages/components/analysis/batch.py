"""Analyzes and groups a batch of recordings. The verdicts do not wait for the transcripts."""

from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import streamlit as st

from pages.components.access import get_upload_limits, is_admin
from pages.components.analysis.background_transcription import get_transcription_status
from pages.components.analysis.batch_table import BatchFile, show_batch_table
from pages.components.analysis.batch_transcription import show_batch_transcription
from pages.components.analysis.recording import load_recording
from pages.components.analysis.speaker_edits import get_edits, request_speaker
from pages.components.audio_sources import NamedAudio
from pages.components.cases.related import RelatedCalls, exclude_current_recording, search_related_calls
from pages.components.cases.save_form import show_save_form
from pages.components.queue import enter_job_queue, run_cached_job
from pages.components.text import escape_markdown, format_count
from ser.analysis.call_grouping import group_calls
from ser.analysis.call_profile import CallProfile, build_call_profile
from ser.analysis.encoded_recording import EncodedRecording, encode_files
from ser.array_types import Float32Array
from ser.corpora.sources import is_audio
from ser.errors import AudioError
from ser.models.bundle import ModelBundle
from ser.runtime.progress import Progress
from ser.workflows.cases.storage import get_cases_revision

_SELECTED_AUDIO_KEY = "batch-selected-sound"


def filter_audio_files(files: list[NamedAudio]) -> list[NamedAudio]:
    """Return the audio files among `files`. An uploaded directory also has notes, images and hidden files."""
    return [
        audio
        for audio in files
        if not PurePosixPath(audio.name).name.startswith(".")
        and is_audio(audio.name, partial(bytes, audio.data))
    ]


def show_batch(
    audio_inputs: list[NamedAudio], bundle: ModelBundle, baseline: Float32Array | None
) -> NamedAudio | None:
    """Draw the table, and return the recording whose row is selected."""
    outcomes = _analyze_batch(audio_inputs, bundle, baseline)
    failures = [
        BatchFile(audio.key, audio.name, error=error) for audio, error in outcomes if isinstance(error, str)
    ]
    if failures:
        with st.expander(
            f"{format_count(len(failures), 'file')} could not be analysed",
            len(failures) < 4,
            icon=":material/error:",
        ):
            st.markdown("\n".join(f"- {escape_markdown(failure.error)}" for failure in failures))
    calls = [(audio, profile) for audio, profile in outcomes if isinstance(profile, CallProfile)]
    if not calls:
        return None
    files = _build_files(calls, bundle)
    file_by_key = {file.key: file for file in files + failures}
    show_batch_table(
        [file_by_key[audio.key] for audio in audio_inputs],
        _select_recording,
        has_baseline=baseline is not None,
    )
    # The container is drawn on every run, so that later elements keep their index.
    with st.container():
        show_batch_transcription(calls)
    if is_admin():
        show_save_form(calls)
    selected_key = st.session_state.get(_SELECTED_AUDIO_KEY)
    return next((audio for audio in audio_inputs if audio.key == selected_key), None)


def _analyze_batch(
    audio_inputs: list[NamedAudio], bundle: ModelBundle, baseline: Float32Array | None
) -> list[tuple[NamedAudio, CallProfile | str]]:
    """Return each input with its profile, or with the message of its error."""
    # Outcomes are cached as each file finishes, so a click or an added file never restarts the batch.
    baseline_hash = None if baseline is None else hash(baseline.tobytes())
    keys = [(audio.key, bundle, baseline_hash, get_edits(audio.key)) for audio in audio_inputs]
    audio_by_key = dict(zip(keys, audio_inputs, strict=True))
    cache = _retain_cache_entries("batch", keys)

    def build_outcome(audio: NamedAudio, recording: EncodedRecording | AudioError) -> CallProfile | str:
        if isinstance(recording, AudioError):
            return str(recording)
        corrections = [edit.description for edit in get_edits(audio.key)]
        return build_call_profile(recording, recording.build_analyses(baseline), corrections)

    with st.container():
        for key, audio in audio_by_key.items():
            if get_edits(audio.key) and key not in cache:
                cache[key] = build_outcome(audio, load_recording(audio, bundle))
        if pending := {key: audio for key, audio in audio_by_key.items() if key not in cache}:
            with enter_job_queue(f"Listening to {format_count(len(pending), 'file')}…") as progress:
                files = [(audio.name, audio.data) for audio in pending.values()]
                recordings = encode_files(files, bundle, get_upload_limits(), progress)
                for (key, audio), recording in zip(pending.items(), recordings, strict=True):
                    cache[key] = build_outcome(audio, recording)
    for key, audio in audio_by_key.items():
        status = get_transcription_status(audio)
        if status.state == "done" and isinstance(cache[key], CallProfile) and cache[key].result.words is None:
            cache[key] = cache[key].with_words(status.words)
    return [(audio, cache[key]) for key, audio in zip(keys, audio_inputs, strict=True)]


def _retain_cache_entries(state_key: str, keys: Sequence[Hashable]) -> dict[Hashable, Any]:
    """Return the session's dictionary at `state_key`, reduced to `keys`."""
    previous = st.session_state.get(state_key, {})
    cache = st.session_state[state_key] = {key: previous[key] for key in keys if key in previous}
    return cache


def _build_files(calls: list[tuple[NamedAudio, CallProfile]], bundle: ModelBundle) -> list[BatchFile]:
    profiles = tuple(profile for _, profile in calls)
    results = run_cached_job(
        "batch-results", profiles, lambda progress: group_calls(profiles, bundle, progress), "Grouping…"
    )
    related_calls = _find_saved_matches(profiles, bundle) if is_admin() else [{}] * len(calls)
    return [
        BatchFile(
            audio.key, audio.name, result, saved_matches=list(exclude_current_recording(related, audio.key))
        )
        for (audio, _), result, related in zip(calls, results, related_calls, strict=True)
    ]


def _find_saved_matches(profiles: Sequence[CallProfile], bundle: ModelBundle) -> list[RelatedCalls]:
    revision = get_cases_revision()
    keys = [(profile, revision) for profile in profiles]
    cache = _retain_cache_entries("batch-matches", keys)
    with st.container():
        if pending := [profile for profile in profiles if (profile, revision) not in cache]:
            with enter_job_queue("Searching the saved cases…") as progress:
                for index, profile in enumerate(pending):
                    progress(Progress(index, len(pending)))
                    cache[profile, revision] = search_related_calls(profile, bundle)
    return [cache[key] for key in keys]


def _select_recording(audio_key: str, speaker: int | None) -> None:
    # The recording is stored by key, since sorting and speaker edits shift the rows.
    st.session_state[_SELECTED_AUDIO_KEY] = audio_key
    if speaker is not None:
        request_speaker(audio_key, speaker)
