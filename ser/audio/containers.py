"""Opens media containers with FFmpeg, including the malformed ones that recorders write."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from ser.errors import AudioError, PastLimitError

# Playlists and concat scripts are excluded, because they would open other files or URLs.
_ALLOWED_CONTAINERS = (
    "wav,w64,flac,mp3,mov,aac,ogg,matroska,amr,asf,aiff,au,caf,avi,mpeg,mpegts,nistsphere,flv,wv"
)
# By default FFmpeg probes the start of every WAV for other codecs, which takes longer than decoding a clip.
_OPTIONS = {"format_whitelist": _ALLOWED_CONTAINERS, "protocol_whitelist": "none", "max_probe_packets": "4"}
_MAX_OGG_LINKS = 500
_MAX_WAV_CHUNKS = 64


class _UnnamedReader(io.BufferedReader):
    """Hides a file's name from FFmpeg, which would use the suffix as a format hint."""

    name = ""

    def close(self) -> None:
        """Do nothing: the caller that opened the file closes it."""


def open_container(file: BinaryIO, name: str) -> InputContainer:
    options = _OPTIONS.copy()
    if _has_stale_wav_length(file):
        options["ignore_length"] = "1"
    file.seek(0)
    try:
        unnamed: Any = _UnnamedReader(file)  # type: ignore[arg-type]
        container: InputContainer = av.open(unnamed, "r", container_options=options)
    except MemoryError:
        raise
    except (av.FFmpegError, OSError) as error:
        raise AudioError(
            f"{name} is not audio in a format that Earmark reads, or is damaged. "
            "Use WAV, FLAC, MP3, M4A, Ogg, Opus, WebM, AMR, WMA, AIFF or a video."
        ) from error
    if not get_audio_tracks(container):
        container.close()
        raise AudioError(f"{name} has no sound track that Earmark can read. Use a file with audio.")
    return container


def get_audio_tracks(container: InputContainer) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context is not None]


def split_ogg_links(file: BinaryIO, name: str) -> list[BinaryIO]:
    """Split a chained Ogg file into its links, and return any other file as a list of one.

    FFmpeg would stop at a link that changes the stream's parameters.
    """
    file.seek(0)
    if file.read(4) != b"OggS":
        return [file]
    data = b"OggS" + file.read()
    pages = ((page.start(), page[1] == b"\2") for page in re.finditer(rb"OggS\0([\0-\7])", data))
    starts = [
        offset
        for (_, previous_is_first), (offset, is_first) in pairwise(pages)
        if is_first and not previous_is_first
    ]
    if len(starts) >= _MAX_OGG_LINKS:
        raise PastLimitError(f"{name} is over {_MAX_OGG_LINKS} Ogg files joined together. Convert it to one.")
    if not starts:
        return [file]
    return [io.BytesIO(data[start:end]) for start, end in pairwise([0, *starts, len(data)])]


def _has_stale_wav_length(file: BinaryIO) -> bool:
    """Return whether audio follows a WAV's declared length, as when a recorder stops before updating the header."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file.read(12)[::8] != b"RW":
        return False
    for _ in range(_MAX_WAV_CHUNKS):
        chunk_header = file.read(8)
        end = file.tell() + int.from_bytes(chunk_header[4:], "little")
        if chunk_header[:4] == b"data":
            file.seek(end)
            trailing_bytes = file.read(9).removeprefix(b"\0" * (end % 2))
            length = int.from_bytes(trailing_bytes[4:8], "little")
            is_chunk = re.match(rb"[\w ]{4}", trailing_bytes) and end + length <= file_size
            return (
                len(trailing_bytes) >= 8
                and not is_chunk
                and not trailing_bytes.startswith((b"ID3", b"TAG", b"APETAG"))
            )
        file.seek(end + end % 2)
    return False


@contextmanager
def suppress_corruption_errors() -> Iterator[None]:
    """Suppress the FFmpeg and I/O errors that corrupt data raises inside the block."""
    try:
        yield
    # PyAV's MemoryError is an FFmpegError too, and suppressing it would silently truncate the recording.
    except MemoryError:
        raise
    except av.FFmpegError, OSError:
        pass
