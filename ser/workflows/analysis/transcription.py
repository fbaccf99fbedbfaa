"""Selects the transcription model, and shares it between pages."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ser.runtime.job_queue import get_shared_queue
from ser.runtime.parallel import limit_to_one_core
from ser.runtime.settings import read_settings
from ser.text.transcriber import Transcriber
from ser.text.whisper_files import HUB_MODELS, find_model_directory
from ser.text.whisper_transcriber import WhisperTranscriber

type TranscriberSource = Transcriber | str | os.PathLike[str]


def resolve_transcriber(source: TranscriberSource | None = None) -> Transcriber:
    """Return the transcriber for a Whisper size or a model directory. Default: `EARMARK_TRANSCRIBER`.

    Nothing is downloaded or loaded yet. Raises `TranscriberError` if `source` names no model.
    """
    if isinstance(source, Transcriber):
        return source
    model = os.fspath(source or read_settings().transcriber)
    find_model_directory(model)
    return WhisperTranscriber(model)


def find_pending_download_size() -> str | None:
    """Return the size, such as "970 MB", that the next transcription downloads, or None if the model is local."""
    model = read_settings().transcriber
    if model in HUB_MODELS and not find_model_directory(model).is_dir():
        return HUB_MODELS[model].download_size
    return None


def should_transcribe_automatically() -> bool:
    """Return whether a page transcribes without a request. An upload alone never starts the model's download."""
    return read_settings().auto_transcribe and find_pending_download_size() is None


@contextmanager
def acquire_page_transcriber() -> Iterator[tuple[Transcriber, Callable[[], None]]]:
    """Load the transcriber, and yield it with the `yield_slot` of a slot in the job queue.

    The pages' transcriptions are one owner there and use one core, so that the other cores stay free for verdicts.
    """
    transcriber = resolve_transcriber()
    with limit_to_one_core():
        transcriber.load()
        with get_shared_queue().acquire_slot("transcription") as yield_slot:
            yield transcriber, yield_slot
