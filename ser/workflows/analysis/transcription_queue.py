"""Transcribes a page's recordings in a background thread, with one of them in memory at a time."""

import logging
import threading
import weakref
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ser.audio.speech_windows import SpeechWindow
from ser.errors import EarmarkError, TranscriberError
from ser.text.transcript import Word
from ser.workflows.analysis.transcription import acquire_page_transcriber

type VoiceLoader = Callable[[], Sequence[SpeechWindow]]

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TranscriptionStatus:
    """`words` are partial while the `state` is "pending". `error` is the message of the state "failed"."""

    state: Literal["idle", "pending", "done", "failed"] = "idle"
    words: tuple[Word, ...] = ()
    error: str = ""

    @property
    def is_requested(self) -> bool:
        return self.state in ("pending", "done")


class TranscriptionQueue:
    """Runs a thread while recordings are pending. The thread stops once nothing refers to this object."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaders: dict[str, VoiceLoader] = {}
        self._statuses: dict[str, TranscriptionStatus] = {}
        self._has_thread = False

    def get_status(self, key: str) -> TranscriptionStatus:
        return self._statuses.get(key, TranscriptionStatus())

    def submit(self, key: str, load_voices: VoiceLoader) -> None:
        """Append the recording `key` to the queue, unless it is pending or done."""
        with self._lock:
            if self.get_status(key).is_requested:
                return
            self._statuses[key] = TranscriptionStatus("pending")
            self._loaders[key] = load_voices
            if not self._has_thread:
                self._has_thread = True
                threading.Thread(
                    target=_process_queue, args=[weakref.proxy(self)], name="transcription", daemon=True
                ).start()

    def prioritize(self, key: str) -> None:
        """Move the recording `key` to the head of the queue, if it is pending."""
        with self._lock:
            if key in self._loaders:
                self._loaders = {key: self._loaders[key]} | self._loaders

    def cancel_except(self, keys: Collection[str]) -> None:
        """Make every pending recording outside `keys` idle. One in progress stops after its current chunk."""
        with self._lock:
            for key in self._loaders.keys() - keys:
                del self._loaders[key], self._statuses[key]

    def _get_next_job(self) -> tuple[str, VoiceLoader] | None:
        """Return the head of the queue, or None, upon which the thread must end."""
        with self._lock:
            self._has_thread = bool(self._loaders)
            return next(iter(self._loaders.items()), None)

    def _update_status(self, key: str, status: TranscriptionStatus) -> bool:
        """Set the status of `key` and return True, unless it was cancelled."""
        with self._lock:
            if key not in self._loaders:
                return False
            self._statuses[key] = status
            if status.state != "pending":
                del self._loaders[key]
            return True

    def _fail_pending_jobs(self, error: str) -> None:
        with self._lock:
            self._statuses |= dict.fromkeys(self._loaders, TranscriptionStatus("failed", error=error))
            self._loaders.clear()


def _process_queue(queue: TranscriptionQueue) -> None:
    """`queue` is a weak proxy, so that this thread does not outlive the session."""
    with suppress(ReferenceError):
        while job := queue._get_next_job():
            key, load_voices = job
            try:
                _transcribe_recording(queue, key, load_voices)
            except ReferenceError:
                raise
            except TranscriberError as error:
                # Each of the other recordings would repeat the failed download.
                queue._fail_pending_jobs(str(error))
            except EarmarkError as error:
                queue._update_status(key, TranscriptionStatus("failed", error=str(error)))
            except Exception:
                _logger.exception("A transcription failed.")
                message = "The transcription failed. The server's log has the cause."
                queue._update_status(key, TranscriptionStatus("failed", error=message))


def _transcribe_recording(queue: TranscriptionQueue, key: str, load_voices: VoiceLoader) -> None:
    words: tuple[Word, ...] = ()
    with acquire_page_transcriber() as (transcriber, yield_slot):
        for chunk_words in transcriber.iter_chunks(load_voices()):
            words += tuple(chunk_words)
            if not queue._update_status(key, TranscriptionStatus("pending", words)):
                return
            yield_slot()
    queue._update_status(key, TranscriptionStatus("done", words))
