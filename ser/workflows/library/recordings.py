"""Long recordings in the store. Their audio is also stored in blocks, so that any span is quick to read."""

import hashlib
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from pathlib import PurePosixPath

import numpy as np
import soundfile
from sqlalchemy.orm import Session

from db import clips, recordings
from db.tables import Clip, ClipSpan
from db.tables import Recording as RecordingRow
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.audio.spans import Span
from ser.audio.spectrogram_image import encode_spectrogram_png
from ser.corpora.clip_metadata import METADATA_COLUMNS, select_extra_labels
from ser.errors import AudioError
from ser.workflows.store.transactions import read_transaction

BLOCK_S = 10
# Reserved block numbers: a channel's overview image and, on channel 0, the original file.
OVERVIEW_BLOCK = -1
ORIGINAL_FILE_BLOCK = -2
_MAX_OVERVIEW_COLUMNS = 8000
_COLUMNS_PER_SECOND = 100
_FILE_BATCH_SIZE = 32


def render_overview_image(waveform: Waveform) -> bytes:
    return encode_spectrogram_png(
        waveform, min(math.ceil(len(waveform) / SAMPLE_RATE * _COLUMNS_PER_SECOND), _MAX_OVERVIEW_COLUMNS)
    )


def render_block_image(waveform: Waveform) -> bytes:
    """Return the full-resolution image of one block."""
    return encode_spectrogram_png(waveform, math.ceil(len(waveform) / SAMPLE_RATE * _COLUMNS_PER_SECOND))


def compress_blocks(channels: Mapping[int, Waveform]) -> Iterator[tuple[int, int, bytes]]:
    """Yield (channel, block number, bytes) for each channel's overview image and FLAC blocks.

    The audio keeps its level unless that would clip.
    """
    for channel, waveform in channels.items():
        peak = max(1.0, float(waveform.max()), -float(waveform.min()))
        yield channel, OVERVIEW_BLOCK, render_overview_image(waveform if peak == 1 else waveform / peak)
        for number in range(math.ceil(len(waveform) / SAMPLE_RATE / BLOCK_S)):
            block = Span(number * BLOCK_S, (number + 1) * BLOCK_S).slice_waveform(waveform) / peak
            file = io.BytesIO()
            subtype = "PCM_24" if _is_quiet(block) else "PCM_16"
            soundfile.write(file, block, SAMPLE_RATE, format="FLAC", subtype=subtype)
            yield channel, number, file.getvalue()


def _is_quiet(block: Waveform) -> bool:
    return bool(np.abs(block).max() < 0.01)


def read_span_waveform(session: Session, recording_id: int, channel: int, span: Span) -> Waveform:
    block_numbers = range(int(span.start_s // BLOCK_S), math.ceil(span.end_s / BLOCK_S))
    files = recordings.read_blocks(session, recording_id, channel, block_numbers)
    blocks = [soundfile.read(io.BytesIO(file), dtype="float32")[0] for file in files]
    waveform = np.concatenate([np.zeros(0, np.float32), *blocks])
    offset_s = block_numbers.start * BLOCK_S
    return Span(span.start_s - offset_s, span.end_s - offset_s).slice_waveform(waveform)


def read_original_file(recording_id: int) -> tuple[str, bytes]:
    """Return the name and the bytes of the file that was imported."""
    with read_transaction() as session:
        for data in recordings.read_blocks(
            session, recording_id, 0, range(ORIGINAL_FILE_BLOCK, ORIGINAL_FILE_BLOCK + 1)
        ):
            return PurePosixPath(session.get_one(RecordingRow, recording_id).name).name, data
    raise AudioError("This recording has been deleted.")


def to_span(span: ClipSpan) -> Span:
    return Span(span.start_ms / 1000, span.end_ms / 1000)


def read_clip_file(session: Session, clip_id: int) -> bytes | None:
    """Return a clip's file, or a span's audio as WAV. Return None if the clip has been deleted."""
    if span := session.get(ClipSpan, clip_id):
        return to_wav(read_span_waveform(session, span.recording_id, span.channel, to_span(span)))
    return clips.read_audio(session, clip_id)


def iter_clip_files(clip_ids: Sequence[int]) -> Iterator[bytes | None]:
    """Yield `read_clip_file` of each clip. Files are read in batches, with no transaction open in between."""
    for batch in batched(clip_ids, _FILE_BATCH_SIZE, strict=False):
        with read_transaction() as session:
            stored_files = clips.read_audio_batch(session, batch)
            files = [stored_files.get(clip_id) or read_clip_file(session, clip_id) for clip_id in batch]
        yield from files


def hash_span(source: RecordingRow, channel: int, start_ms: int, end_ms: int) -> str:
    """Return a hash that identifies a span's audio, as a file's hash identifies a clip's."""
    return hashlib.sha256(f"{source.sha256} {channel} {start_ms} {end_ms}".encode()).hexdigest()


def set_span_bounds(clip: Clip, span: ClipSpan, source: RecordingRow, start_ms: int, end_ms: int) -> None:
    """Move `span`, and update the duration, hash and name of its `clip`."""
    span.start_ms = start_ms
    span.end_ms = end_ms
    clip.duration_s = (end_ms - start_ms) / 1000
    clip.sha256 = hash_span(source, span.channel, start_ms, end_ms)
    channel_suffix = f" channel {span.channel + 1}" if len(source.channels) > 1 else ""
    stem = PurePosixPath(source.name).with_suffix("")
    clip.name = f"{stem}{channel_suffix} {start_ms / 1000:07.2f}-{end_ms / 1000:07.2f}.wav"


def add_span(
    session: Session,
    source: RecordingRow,
    channel: int,
    start_ms: int,
    end_ms: int,
    labels: Mapping[str, str],
) -> Clip:
    clip = Clip(corpus=source.corpus, contributed=False, approved=True, extra=select_extra_labels(labels))
    for column in METADATA_COLUMNS:
        setattr(clip, column, labels.get(column))
    span = ClipSpan(recording_id=source.id, channel=channel)
    set_span_bounds(clip, span, source, start_ms, end_ms)
    session.add(clip)
    session.flush()
    span.clip_id = clip.id
    session.add(span)
    session.flush()
    return clip
