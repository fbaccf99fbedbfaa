"""Applies a function to many recordings, on every core or on a cluster."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ser.audio.decode import DEFAULT_LIMITS, Recording, Source, decode, read_file
from ser.errors import AudioError, PastLimitError
from ser.runtime.memory import translate_memory_errors
from ser.runtime.parallel import parallel_map

_SHORT_RECORDING_LIMITS = replace(DEFAULT_LIMITS, max_duration_s=5 * 60)
# An hour of audio takes a gigabyte, and its windows alone keep every core busy.
_long_recording_lock = threading.Lock()


def process_files[Result](
    function: Callable[[Recording], Result], files: Iterable[Path], *, scheduler: str | None = None
) -> Iterator[Result | AudioError]:
    """Yield `function(recording)` or the `AudioError` for each file, in order.

    With a `scheduler`, the files' bytes are sent to the workers, which need no access to the paths.
    """

    def iter_sources() -> Iterator[tuple[str, Source] | AudioError]:
        for file in files:
            try:
                if file.is_dir():
                    raise AudioError(f"{file} holds no audio files.")
                yield str(file), read_file(file) if scheduler else file
            except AudioError as error:
                yield error

    return process_sources(function, iter_sources(), scheduler=scheduler)


def process_sources[Result](
    function: Callable[[Recording], Result],
    sources: Iterable[tuple[str, Source] | AudioError],
    *,
    scheduler: str | None = None,
) -> Iterator[Result | AudioError]:
    """Like `process_files`, for (name, source) pairs. An error in `sources` is yielded at the same index."""
    return parallel_map(partial(_try_process_source, function), sources, scheduler=scheduler)


def process_recording[Result](function: Callable[[Recording], Result], source: Source, name: str) -> Result:
    """Decode `source` and return `function(recording)`. All threads together hold one long recording at most."""
    try:
        recording = decode(source, name=name, limits=_SHORT_RECORDING_LIMITS)
    except PastLimitError:
        with _long_recording_lock:
            return function(decode(source, name=name))
    return function(recording)


def _try_process_source[Result](
    function: Callable[[Recording], Result], named_source: tuple[str, Source] | AudioError
) -> Result | AudioError:
    if isinstance(named_source, AudioError):
        return named_source
    name, source = named_source
    try:
        with translate_memory_errors(name):
            return process_recording(function, source, name)
    except AudioError as error:
        # Return a copy, because the original's traceback would keep the recording in memory.
        return type(error)(*error.args)
