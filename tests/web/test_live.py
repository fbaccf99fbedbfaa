import asyncio
import time

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from harness.live import iter_audio_messages
from harness.voices import make_harmonic_tone
from ser.runtime.throttling import CpuThrottle
from ser.runtime.tokens import generate_token
from ser.web.routes import build_routes


@pytest.fixture
def connect():
    with TestClient(
        Starlette(routes=build_routes("")), cookies={"earmark_browser": generate_token()}
    ) as client:
        yield lambda origin="http://testserver": client.websocket_connect(
            "/live/stream", headers={"origin": origin}
        )


def receive_until_key(socket, key):
    return next(reply for reply in iter(socket.receive_json, None) if key in reply)


def test_live_stream_measures_newest_audio_after_burst(connect):
    with connect() as socket:
        for message in iter_audio_messages(make_harmonic_tone(150, 5)):
            socket.send_bytes(message)
        reply = receive_until_key(socket, "frames")
        while reply["first"] + len(reply["frames"]) < 497:
            reply = receive_until_key(socket, "frames")
    assert reply["frames"][-1][0] == pytest.approx(150, abs=1)
    assert len(reply["frames"]) <= 120


def test_live_stream_rejects_cross_origin_connection(connect):
    with pytest.raises(WebSocketDisconnect), connect("http://elsewhere.example"):
        pass


@pytest.mark.parametrize(
    "message", [b"", b"\0" * 7, b"\1\0\0\0" + b"\0" * 320, b"\0" * (4 + 64_000)], ids=len
)
def test_live_stream_rejects_malformed_messages(connect, message):
    with connect() as socket:
        socket.send_bytes(message)
        assert "whole frames" in receive_until_key(socket, "error")["error"]


def test_live_stream_enforces_visitor_quota_and_connection_limit(connect, monkeypatch):
    monkeypatch.setenv("EARMARK_VISITOR_LIVE_MINUTES_PER_HOUR", "1")
    with connect() as first, connect() as second:
        for socket in (first, second):
            socket.send_bytes(next(iter_audio_messages(make_harmonic_tone(150))))
            receive_until_key(socket, "emotion")
        with connect() as third:
            assert "other tabs" in third.receive_json()["error"]
        for _ in range(51):
            first.send_bytes(b"\0" * (4 + 32_000))
        assert "minutes an hour" in receive_until_key(first, "error")["error"]


def test_cpu_throttle_waits_between_jobs():
    def consume_cpu():
        start = time.thread_time()
        while time.thread_time() < start + 0.02:
            pass
        return time.monotonic()

    async def run_three_jobs():
        throttle = CpuThrottle(0.25)
        return await asyncio.gather(*(throttle.run(consume_cpu) for _ in range(3)))

    first, _, last = asyncio.run(run_three_jobs())
    assert last - first > 0.15
