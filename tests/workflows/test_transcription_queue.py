"""The queue that transcribes a page's recordings in the background."""

import threading

import pytest

from harness.fake_transcriber import DEFAULT_TEXT
from harness.voices import make_silence
from harness.waiting import wait_until
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.errors import AudioError, TranscriberError
from ser.runtime.job_queue import get_shared_queue
from ser.text.transcript import Word, join_words
from ser.text.whisper_transcriber import WhisperTranscriber
from ser.workflows.analysis.transcription_queue import TranscriptionQueue, TranscriptionStatus

pytestmark = pytest.mark.usefixtures("fake_transcriber")


def load_voices():
    return [SpeechWindow(0, make_silence(5), (Span(0, 5),))]


def has_transcription_thread():
    return any(thread.name == "transcription" for thread in threading.enumerate())


@pytest.fixture
def resume_event(monkeypatch):
    """Make every recording endless. After its first word, it waits for the returned event."""
    event = threading.Event()

    def iter_endless_chunks(_self, _voices):
        while True:
            yield [Word(0, 1, " word", 0, "en")]
            event.wait()

    monkeypatch.setattr(WhisperTranscriber, "iter_chunks", iter_endless_chunks)
    return event


def test_queue_streams_words_and_stops_once_it_is_unreferenced(resume_event):
    queues = [TranscriptionQueue()]
    queues[0].submit("call", load_voices)
    wait_until(lambda: queues[0].get_status("call").words)
    assert queues[0].get_status("call").state == "pending"
    assert get_shared_queue().running_count == 1
    queues.clear()
    resume_event.set()
    wait_until(lambda: not has_transcription_thread())
    assert get_shared_queue().running_count == 0


def test_cancel_except_stops_the_running_and_the_waiting_recordings(resume_event):
    queue = TranscriptionQueue()
    for key in ("running", "waiting", "retained"):
        queue.submit(key, load_voices)
    wait_until(lambda: queue.get_status("running").words)
    queue.cancel_except({"retained"})
    resume_event.set()
    wait_until(lambda: queue.get_status("retained").words)
    assert queue.get_status("running") == TranscriptionStatus()
    assert queue.get_status("waiting") == TranscriptionStatus()
    queue.cancel_except(())
    wait_until(lambda: not has_transcription_thread())


def test_queue_transcribes_a_recording_once_and_a_prioritized_one_next():
    queue = TranscriptionQueue()
    resume_event = threading.Event()
    loaded_keys = []

    def submit_key(key):
        queue.submit(key, lambda: loaded_keys.append(key) or (resume_event.wait() and load_voices()))

    for key in "abca":
        submit_key(key)
    wait_until(lambda: loaded_keys)
    queue.prioritize("c")
    resume_event.set()
    wait_until(lambda: queue.get_status("b").state == "done")
    submit_key("a")
    assert queue.get_status("a").state == "done"
    assert loaded_keys == ["a", "c", "b"]


def test_queue_continues_after_a_recording_fails():
    def fail_to_decode():
        raise AudioError("Not audio.")

    queue = TranscriptionQueue()
    queue.submit("broken", fail_to_decode)
    queue.submit("call", load_voices)
    wait_until(lambda: queue.get_status("call").state == "done")
    assert queue.get_status("broken") == TranscriptionStatus("failed", error="Not audio.")


def test_a_failed_download_fails_every_pending_recording_until_it_is_submitted_again(monkeypatch):
    submitted_event = threading.Event()
    attempts = []

    def fail_to_load(_self):
        attempts.append(submitted_event.wait())
        raise TranscriberError("No connection.")

    queue = TranscriptionQueue()
    with monkeypatch.context() as patch:
        patch.setattr(WhisperTranscriber, "load", fail_to_load)
        queue.submit("first", load_voices)
        queue.submit("second", load_voices)
        submitted_event.set()
        wait_until(lambda: queue.get_status("second").error == "No connection.")
    assert len(attempts) == 1
    queue.submit("second", load_voices)
    wait_until(lambda: queue.get_status("second").state == "done")
    assert join_words(queue.get_status("second").words) == DEFAULT_TEXT
