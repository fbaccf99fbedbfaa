"""Runs a download in a daemon thread, so that any number of callers can wait for it, and each can stop waiting."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from ser.errors import EncoderError
from ser.runtime.parallel import raise_if_cancelled
from ser.runtime.progress import Progress, ProgressCallback

_POLL_INTERVAL_S = 0.25


@dataclass
class _Download:
    progress: Progress = field(default_factory=lambda: Progress(0))
    is_finished: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


_lock = threading.Lock()
_running_downloads: dict[str, _Download] = {}


def run_shared_download(
    key: str, task: Callable[[ProgressCallback], None], progress: ProgressCallback
) -> None:
    """Start `task` unless the download `key` is running, wait until it ends, and raise its exception if it has one.

    `progress` is called periodically in the calling thread. If it raises, the download continues.
    """
    with _lock:
        if key not in _running_downloads:
            _running_downloads[key] = _Download()
            threading.Thread(target=_run_task, args=[key, task], name=key, daemon=True).start()
        download = _running_downloads[key]
    while not download.is_finished.wait(_POLL_INTERVAL_S):
        raise_if_cancelled()
        progress(download.progress)
    if download.error:
        raise download.error


def _run_task(key: str, task: Callable[[ProgressCallback], None]) -> None:
    download = _running_downloads[key]
    try:
        task(lambda progress: setattr(download, "progress", progress))
    except Exception as error:
        download.error = error
    finally:
        with _lock:
            del _running_downloads[key]
        download.is_finished.set()


def has_running_download() -> bool:
    return bool(_running_downloads)


def abandon_downloads() -> None:
    """Raise `EncoderError` in each thread that waits for a download, so that none delays the process's exit."""
    with _lock:
        for download in _running_downloads.values():
            download.error = EncoderError("The server stopped before the speech encoder was downloaded.")
            download.is_finished.set()
