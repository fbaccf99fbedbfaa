"""Decodes any common container to 16 kHz float channels. All audio enters the library through this module."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from ser.array_types import Float32Array, Waveform
from ser.audio.containers import get_audio_tracks, open_container, split_ogg_links, suppress_corruption_errors
from ser.audio.timestamps import (
    MAX_GAP_S,
    clear_first_page_times,
    compute_track_delays_s,
    has_timestamps,
    iter_frames_with_silence,
)
from ser.errors import AudioError, PastLimitError
from ser.runtime.memory import translate_memory_errors

type Source = bytes | str | os.PathLike[str]

SAMPLE_RATE = 16_000
AUDIO_SUFFIXES = (
    "wav", "flac", "mp3", "m4a", "aac", "ogg", "oga", "opus", "webm", "amr", "wma", "aif", "aiff", "aifc",
    "au", "caf", "mka", "mp4", "m4v", "mov", "3gp", "mkv", "avi", "wmv", "mpg", "mpeg", "3ga", "weba", "sph",
)  # fmt: skip
_BLOCK_SAMPLES = 1 << 16
# Some programs save floats on the scale of 32-bit integers. A larger value is corrupt.
_MAX_AMPLITUDE = 2.0**32
_VALID_RATES = range(1_000, 1_000_000)
# A file with fewer packets is decoded from the packets of the first pass, and is not opened again.
_MAX_CACHED_PACKETS = 2000
# The duration is summed over the channels. Half precision adds noise 66 dB below the signal, and the heads were
# trained on it.
_HALF_PRECISION_THRESHOLD_S = 61 * 60


@dataclass(frozen=True)
class DecodeLimits:
    max_bytes: int
    max_duration_s: float
    max_channels: int = 8


DEFAULT_LIMITS = DecodeLimits(max_bytes=200 * 2**20, max_duration_s=60 * 60)


@dataclass(frozen=True, eq=False)
class Recording:
    """Decoded audio: the channels of every audio track, at equal length. `format` describes the source file.

    If the channels total over an hour, they are float16. `Span.slice_waveform` returns any part as float32.
    """

    name: str
    channels: tuple[Waveform, ...]
    rate: int = SAMPLE_RATE
    format: str = ""

    @property
    def duration_s(self) -> float:
        return len(self.channels[0]) / self.rate


def decode(
    source: Source, *, name: str | None = None, limits: DecodeLimits = DEFAULT_LIMITS, rate: int = SAMPLE_RATE
) -> Recording:
    """Decode a file or its bytes, recognising the format by content.

    Times match a player's: a track that starts late, or has gaps between its packets, is filled with silence.
    `name` is used in messages. Analysis needs the default `rate`; a higher one is for playback.
    """
    if isinstance(source, bytes):
        with translate_memory_errors(name or "the recording"):
            return _decode_file(io.BytesIO(source), name or "The recording", limits, rate)
    name = name or os.fspath(source)
    with _open_file(source, name) as file:
        return _decode_file(file, name, limits, rate)


def contains_audio(file: BinaryIO) -> bool:
    """Return whether `file` starts with decodable audio, regardless of its name."""
    with suppress(AudioError), open_container(file, "") as container:
        return any(_iter_frames(packet for _, packet in islice(_iter_packets([container]), 20)))
    return False


def read_file(path: Path) -> bytes:
    """Return the bytes of the file at `path`, after checking its size, for decoding in another process."""
    with _open_file(path, str(path)) as file:
        _check_size(file, str(path), DEFAULT_LIMITS)
        return file.read()


@contextmanager
def _open_file(path: str | os.PathLike[str], name: str) -> Iterator[BinaryIO]:
    try:
        with Path(path).open("rb") as file, translate_memory_errors(name):
            yield file
    except OSError as error:
        raise AudioError(f"{name} cannot be opened: {error.strerror or error}. Check the path.") from error


def _decode_file(file: BinaryIO, name: str, limits: DecodeLimits, rate: int) -> Recording:
    _check_size(file, name, limits)
    links = split_ogg_links(file, name)
    # A header's duration is unreliable, so a first pass sums the packets' durations without decoding them.
    with _open_containers(links, name) as containers:
        tracks = get_audio_tracks(containers[0])
        channel_count = sum(track.codec_context.channels for track in tracks)
        _check_channels(channel_count, name, limits)
        format_description = _describe_format(containers[0])
        # Each link of a chained Ogg file has its own timestamps.
        use_timestamps = len(links) == 1 and has_timestamps(containers[0])
        packets = _iter_packets(containers)
        cached_packets = list(islice(packets, _MAX_CACHED_PACKETS))
        durations_s = [0.0] * len(tracks)
        first_times_s: dict[int, float] = {}
        for track_index, packet in chain(cached_packets, packets):
            time_base = float(packet.time_base or 0)
            durations_s[track_index] += (packet.duration or 0) * time_base
            _check_duration(durations_s[track_index], name, limits)
            if use_timestamps and packet.pts is not None:
                first_times_s.setdefault(track_index, packet.pts * time_base)
        delays_s = compute_track_delays_s(containers[0], tracks, first_times_s)
        duration_s = float(np.add(delays_s, durations_s).max())
        _check_duration(duration_s, name, limits)
        if use_timestamps:
            duration_s = max(duration_s, min((containers[0].duration or 0) / av.time_base, MAX_GAP_S))
        dtype = np.float16 if duration_s * channel_count > _HALF_PRECISION_THRESHOLD_S else np.float32
        buffers = []
        for track_index, delay_s in enumerate(delays_s):
            with ExitStack() as stack:
                # Reopening a short clip would take as long as decoding it.
                all_packets: Iterable[tuple[int, av.Packet]] = cached_packets
                if len(cached_packets) >= _MAX_CACHED_PACKETS:
                    all_packets = _iter_packets(stack.enter_context(_open_containers(links, name)))
                track_packets = (packet for index, packet in all_packets if index == track_index)
                frames = _iter_frames(clear_first_page_times(track_packets, tracks[track_index]))
                timed_frames = (
                    iter_frames_with_silence(frames) if use_timestamps else zip(repeat(0.0), frames)
                )
                blocks = _iter_blocks(timed_frames, name, rate)
                buffers += _collect_channels(blocks, name, limits, rate, dtype, delay_s)
            _check_channels(len(buffers), name, limits)
    if not buffers:
        raise AudioError(f"{name} has a header but no audio that can be decoded. Record or export it again.")
    max_length = max(map(len, buffers))
    for buffer in buffers:
        buffer += bytes(max_length - len(buffer))
    return Recording(
        name, tuple(np.frombuffer(buffer, dtype) for buffer in buffers), rate, format_description
    )


@contextmanager
def _open_containers(links: list[BinaryIO], name: str) -> Iterator[list[InputContainer]]:
    with ExitStack() as stack:
        containers = [stack.enter_context(open_container(links[0], name))]
        for link in links[1:]:
            # A recording may be truncated at the start of a link.
            with suppress(AudioError):
                containers.append(stack.enter_context(open_container(link, name)))
        yield containers


def _describe_format(container: InputContainer) -> str:
    descriptions = []
    for track in get_audio_tracks(container):
        context = track.codec_context
        noun = "channels" if context.channels > 1 else "channel"
        descriptions.append(
            f"{context.codec.long_name}, {context.sample_rate:,} Hz, {context.channels} {noun}"
        )
    return f"{container.format.long_name}: {'; '.join(descriptions)}"


def _collect_channels(
    blocks: Iterable[Float32Array],
    name: str,
    limits: DecodeLimits,
    rate: int,
    dtype: type[np.floating],
    delay_s: float,
) -> list[bytearray]:
    """Return one track's `blocks` as a buffer of `dtype` samples for each channel, after `delay_s` of silence."""
    buffers: list[bytearray] = []
    item_size = np.dtype(dtype).itemsize
    max_amplitude = min(_MAX_AMPLITUDE, float(np.finfo(dtype).max))
    for block in blocks:
        _check_channels(len(block), name, limits)
        buffers = buffers or [bytearray(item_size * int(delay_s * rate)) for _ in block]
        for buffer, waveform in zip(buffers, np.where(np.abs(block) <= max_amplitude, block, 0), strict=True):
            buffer += waveform.astype(dtype, copy=False).tobytes()
        _check_duration(len(buffers[0]) / item_size / rate, name, limits)
    return buffers


def _check_size(file: BinaryIO, name: str, limits: DecodeLimits) -> None:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size == 0:
        raise AudioError(f"{name} is empty (0 bytes). Record or export it again.")
    if size > limits.max_bytes:
        raise PastLimitError(
            f"{name} is over the limit of {limits.max_bytes / 2**20:g} MB. Compress it or cut it into parts."
        )


def _check_channels(count: int, name: str, limits: DecodeLimits) -> None:
    if count > limits.max_channels:
        raise PastLimitError(
            f"{name} has {count} channels, over the limit of {limits.max_channels}. Export fewer channels."
        )


def _check_duration(duration_s: float, name: str, limits: DecodeLimits) -> None:
    # Codecs pad their last packet, so a recording of exactly the limit runs a little over.
    if duration_s > limits.max_duration_s + 0.5:
        raise PastLimitError(
            f"{name} is longer than the limit of {limits.max_duration_s / 60:g} minutes. Cut it into parts."
        )


def _iter_packets(containers: list[InputContainer]) -> Iterator[tuple[int, av.Packet]]:
    """Yield (track_index, packet) for every audio packet."""
    track_count = len(get_audio_tracks(containers[0]))
    for container in containers:
        tracks = get_audio_tracks(container)[:track_count]
        track_indices = {track.index: index for index, track in enumerate(tracks)}
        # A truncated recording ends in a corrupt packet. The packets before it are valid.
        with suppress_corruption_errors():
            yield from (
                (track_indices[cast("av.AudioStream", packet.stream).index], packet)
                for packet in container.demux(*tracks)
            )


def _iter_frames(packets: Iterable[av.Packet]) -> Iterator[av.AudioFrame]:
    for packet in packets:
        with suppress_corruption_errors():
            yield from (frame for frame in packet.decode() if isinstance(frame, av.AudioFrame))


def _iter_blocks(
    timed_frames: Iterable[tuple[float, av.AudioFrame]], name: str, rate: int
) -> Iterator[Float32Array]:
    """Yield blocks of shape (channel_count, n) at `rate`. Concatenated files may change rate or layout midway.

    `timed_frames` pairs each frame with the total seconds of silence to insert before it.
    """
    layout = None
    silent_sample_count = 0
    runs = groupby(
        timed_frames, lambda pair: (pair[0], pair[1].sample_rate, pair[1].format.name, pair[1].layout.name)
    )
    for (silence_s, source_rate, *_), run in runs:
        # A resampler's memory grows with the ratio of its rates.
        if source_rate not in _VALID_RATES:
            raise AudioError(
                f"{name} gives its sample rate as {source_rate:,} Hz, so it is damaged. Export it again."
            )
        frames = (frame for _, frame in run)
        first_frame = next(frames)
        layout = layout or first_frame.layout
        while (missing_count := round(silence_s * rate) - silent_sample_count) > 0:
            silence = np.zeros((layout.nb_channels, min(missing_count, _BLOCK_SAMPLES)), np.float32)
            silent_sample_count += silence.shape[1]
            yield silence
        resampler = av.AudioResampler("flt", layout, rate, frame_size=_BLOCK_SAMPLES)
        try:
            for frame in chain([first_frame], frames):
                frame.pts = None
                yield from map(_to_array, resampler.resample(frame))
            yield from map(_to_array, resampler.resample(None))
        except MemoryError:
            raise
        except av.FFmpegError as error:
            raise AudioError(f"{name} has channels that cannot be read. Export it again.") from error


def _to_array(frame: av.AudioFrame) -> Float32Array:
    return np.asarray(frame.to_ndarray(), np.float32).reshape(-1, frame.layout.nb_channels).T
