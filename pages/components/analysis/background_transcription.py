"""The queues that transcribe the Analyze page's recordings: one for each session, and one for the examples."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from pages.components.audio_sources import NamedAudio
from ser import examples
from ser.analysis.call_profile import CallProfile
from ser.audio.decode import decode
from ser.audio.speech_windows import SpeechWindow
from ser.workflows.analysis.transcription_queue import TranscriptionQueue, TranscriptionStatus

# The bundled examples are transcribed once for all visitors.
_example_queue = TranscriptionQueue()


def _get_session_queue() -> TranscriptionQueue:
    queue: TranscriptionQueue = st.session_state.setdefault("transcription-queue", TranscriptionQueue())
    return queue


def get_transcription_queue(audio: NamedAudio) -> TranscriptionQueue:
    return _example_queue if audio.is_example and audio.name in examples.TITLES else _get_session_queue()


def get_transcription_status(audio: NamedAudio) -> TranscriptionStatus:
    return get_transcription_queue(audio).get_status(audio.key)


def submit_calls(calls: Sequence[tuple[NamedAudio, CallProfile]]) -> None:
    """Transcribe those of `calls` that are neither pending nor done."""
    for audio, profile in calls:
        get_transcription_queue(audio).submit(audio.key, partial(_load_voices, audio, profile))


def _load_voices(audio: NamedAudio, profile: CallProfile) -> list[SpeechWindow]:
    # The analysis has applied the user's upload limits, which the queue's thread cannot look up.
    return profile.extract_voices(decode(audio.data, name=audio.name))


def cancel_other_transcriptions(audio_inputs: Sequence[NamedAudio]) -> None:
    """Stop transcribing this session's recordings that are not among `audio_inputs`."""
    _get_session_queue().cancel_except({audio.key for audio in audio_inputs})
