"""The Live page's WebSocket: it receives audio and sends pitch, formants and emotion.

Only the last few seconds of audio are buffered. An incoming message holds the index of its first sample (uint32),
followed by whole frames of int16 samples at 16 kHz, all little-endian.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from ser.analysis import wording
from ser.analysis.live import LiveBuffer
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.errors import EarmarkError, EncoderError
from ser.features.frames import HOP_LENGTH
from ser.features.linear_prediction import CEILING_HZ
from ser.features.vowels import CEILINGS_HZ
from ser.runtime.quotas import Visitor, consume_job_quota, consume_live_quota
from ser.runtime.settings import read_settings
from ser.runtime.throttling import CpuThrottle
from ser.web.access_links import get_client_address
from ser.web.cookies import ADMIN_COOKIE, identify_visitor
from ser.workflows.access.credentials import is_admin
from ser.workflows.models.loading import load_active_bundle

_FRAMES_INTERVAL_S = 0.07
_EMOTION_INTERVAL_S = 0.4
_RECEIVE_TIMEOUT_S = 15
# A visitor's quota is consumed in advance, in blocks of this duration.
_QUOTA_BLOCK_S = 10
_MAX_STREAMS_PER_BROWSER = 2
_frames_pacer = CpuThrottle(0.5)
_emotion_pacer = CpuThrottle(0.4)
_stream_counts = Counter[Visitor | None]()


async def handle_live_socket(socket: WebSocket) -> None:
    """Serve one Live connection. Browsers allow cross-origin WebSockets, so the Origin header is checked here."""
    allowed_origins = (socket.headers.get("host"), urlsplit(read_settings().public_url or "//.").netloc)
    if socket.headers.get("origin", "").partition("://")[2] not in allowed_origins:
        return await socket.close(1008)
    await socket.accept()
    # Sending to a client that has disconnected raises RuntimeError.
    with suppress(WebSocketDisconnect, RuntimeError):
        try:
            await _run_session(socket)
        except* EarmarkError as errors:
            await socket.send_json({"error": str(errors.exceptions[0])})
        await socket.close()


async def _run_session(socket: WebSocket) -> None:
    admin = await run_in_threadpool(is_admin, socket.cookies.get(ADMIN_COOKIE))
    visitor = None if admin else identify_visitor(socket.cookies, get_client_address(socket))
    if visitor:
        consume_job_quota(visitor)
        if _stream_counts[visitor] >= _MAX_STREAMS_PER_BROWSER:
            raise EarmarkError("Live is running in other tabs of this browser. Stop it there first.")
        if _stream_counts.total() >= read_settings().live_streams:
            raise EarmarkError("Too many people are live on this server. Try again in a minute.")
    _stream_counts[visitor] += 1
    try:
        await _LiveSession(socket, visitor).run()
    finally:
        _stream_counts[visitor] -= 1
        if not _stream_counts[visitor]:
            del _stream_counts[visitor]


class _LiveSession:
    """Measures the newest audio of one connection. Under load, measurements are skipped instead of delayed."""

    def __init__(self, socket: WebSocket, visitor: Visitor | None) -> None:
        self._socket = socket
        self._visitor = visitor
        self._stream = LiveBuffer()
        self._next_frame = 0
        self._ceiling_hz = CEILINGS_HZ.get(socket.query_params.get("voice", ""), CEILING_HZ)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(
                    self._send_periodically(self._measure_frames, _frames_pacer, _FRAMES_INTERVAL_S)
                ),
                group.create_task(
                    self._send_periodically(self._classify_emotion, _emotion_pacer, _EMOTION_INTERVAL_S)
                ),
            ]
            await self._receive_audio()
            for task in tasks:
                task.cancel()

    async def _receive_audio(self) -> None:
        prepaid_samples = 0
        while True:
            try:
                message = await asyncio.wait_for(self._socket.receive(), _RECEIVE_TIMEOUT_S)
            except TimeoutError:
                raise EarmarkError("No sound has come from the microphone, so Live has stopped.") from None
            if message["type"] == "websocket.disconnect":
                return
            start_sample, waveform = _parse_audio_message(message.get("bytes") or b"")
            prepaid_samples -= len(waveform)
            if self._visitor and prepaid_samples < 0:
                consume_live_quota(self._visitor, _QUOTA_BLOCK_S)
                prepaid_samples += _QUOTA_BLOCK_S * SAMPLE_RATE
            self._stream = self._stream.append_chunk(start_sample, waveform)

    async def _send_periodically(
        self, measure: Callable[[], dict[str, Any]], pacer: CpuThrottle, interval_s: float
    ) -> None:
        last_measured = self._stream
        while True:
            start_time = time.monotonic()
            if self._stream is not last_measured:
                last_measured = self._stream
                if message := await pacer.run(measure):
                    await self._socket.send_json(message)
            await asyncio.sleep(max(0, start_time + interval_s - time.monotonic()))

    def _measure_frames(self) -> dict[str, Any]:
        frames = self._stream.measure_frames(self._next_frame, self._ceiling_hz)
        if frames is None:
            return {}
        self._next_frame = frames.first_index + len(frames.f0_hz)
        rows = np.column_stack([frames.f0_hz, frames.formant_hz]).astype(float)
        return {"first": frames.first_index, "frames": np.nan_to_num(rows).round(1).tolist()}

    def _classify_emotion(self) -> dict[str, Any]:
        snapshot = self._stream
        try:
            emotion = snapshot.classify_emotion(load_active_bundle())
        except EncoderError:
            return {
                "emotion": None,
                "note": "Emotion needs the speech encoder, which this server does not have.",
            }
        payload = emotion and {
            "headline": wording.format_emotion_headline(emotion),
            "probabilities": emotion.probabilities,
            "arousal": emotion.arousal,
            "level": emotion.arousal_level,
        }
        return {"emotion": payload, "end": snapshot.end_index // HOP_LENGTH}


def _parse_audio_message(data: bytes) -> tuple[int, Waveform]:
    start_sample = int.from_bytes(data[:4], "little")
    byte_count = len(data) - 4
    if start_sample % HOP_LENGTH or byte_count % (2 * HOP_LENGTH) or not 0 < byte_count <= 2 * SAMPLE_RATE:
        raise EarmarkError(
            "A message must hold up to one second of audio in whole frames, "
            f"got {len(data)} bytes starting at sample {start_sample}."
        )
    return start_sample, np.frombuffer(data, "<i2", offset=4) / np.float32(2**15)
