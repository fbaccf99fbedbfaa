"""The Live page in Chromium with a fake microphone: latency, effect on other visitors and memory growth."""

import asyncio
import base64
import json
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import requests
from playwright.sync_api import Page, sync_playwright
from websockets.asyncio.client import connect

from benchmarks.clock import measure_seconds
from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from harness.actions import get_button
from harness.live import CHUNK_S, compute_track_agreement, iter_audio_messages
from harness.server import BROWSERS, Server, launch_chromium
from harness.waiting import wait_until
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.audio.speech import normalise
from ser.features.tracks import Tracks
from ser.workflows.access.credentials import add_api_token

_MONITOR_S = 25
_MINUTES = 30
_WARM_UP_MINUTES = 3
# The number of uploads of each length in seconds.
_UPLOAD_COUNTS = {4: 15, 60: 3}
_BOUNDS_BY_VISITOR_COUNT = {10: {"floor": 2}, 30: {"target": 2}}
_RAMP_UP_S = 4
_TIMEOUT_S = 120
# Records at each redraw the age in frames of the newest pitch and of the newest emotion.
_INSTALL_MONITOR = """({ live }) => {
  const seen = (window.seen = { rows: {}, ages: [], start: performance.now() });
  const [receive, draw] = [live.receive.bind(live), live.draw.bind(live)];
  live.receive = (reply) => {
    reply.frames?.forEach((row, at) => (seen.rows[reply.first + at] = row));
    seen.end = reply.end ?? seen.end;
    receive(reply);
  };
  live.draw = () => {
    draw();
    seen.ages.push([live.microphone.frame - live.charts.latest, live.microphone.frame - seen.end]);
  };
}"""


def _load_speech(shared: Path) -> Waveform:
    """Return one minute of Common Voice speech from different speakers and microphones."""
    files = sorted((shared / "corpora/common_voice/audio").iterdir())[::20]
    return np.concatenate([normalise(decode(file).channels[0]) for file in files])[: 60 * SAMPLE_RATE]


@contextmanager
def _open_live_page(server: Server, speech: Waveform) -> Iterator[Page]:
    microphone = server.home.with_name("microphone.wav")
    microphone.write_bytes(to_wav(speech))
    executable = next(filter(None, map(shutil.which, BROWSERS)))
    with (
        sync_playwright() as playwright,
        launch_chromium(playwright, executable, microphone=microphone) as browser,
    ):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(1000 * _TIMEOUT_S)
        page.goto(f"{server.url}/live")
        get_button(page, "Start").click()
        page.locator("#headline:not(:empty)").wait_for()
        yield page


def measure_tracking(server: Server, speech: Waveform) -> Iterator[Figure]:
    with _open_live_page(server, speech) as page:
        page.locator(".live").evaluate(_INSTALL_MONITOR)
        page.wait_for_timeout(1000 * _MONITOR_S)
        page.wait_for_function(
            "Object.keys(seen.rows).length > 200 && seen.ages.at(-1)?.every(Number.isFinite)"
        )
        recorded = page.evaluate("({ ...seen, seconds: (performance.now() - seen.start) / 1000 })")
        audio_base64, end = page.locator(".live").evaluate(
            "({ live }) => [live.microphone.base64, live.microphone.samples]"
        )
    samples = np.frombuffer(base64.b64decode(audio_base64), "<i2") / np.float32(2**15)
    first_frame = (end - len(samples)) // 160
    rows = {
        int(frame) - first_frame: row for frame, row in recorded["rows"].items() if int(frame) >= first_frame
    }
    pitch_s, emotion_s = np.nanpercentile(np.array(recorded["ages"], float), 95, axis=0) / 100
    yield Figure("the spectrogram", len(recorded["ages"]) / recorded["seconds"], "fps", floor=30)
    yield Figure(
        "age of the newest pitch and formants, 95th percentile",
        pitch_s,
        "s",
        floor=0.25,
        lower_is_better=True,
    )
    yield Figure("age of the sound that the emotion is from", emotion_s, "s", floor=1, lower_is_better=True)
    names = ("whether it is voiced", "pitch, to 1 %", "first formant", "second formant")
    for name, percentage in zip(names, compute_track_agreement(rows, Tracks(samples)), strict=True):
        yield Figure(f"frames as in Explore: {name}", percentage, "%", floor=97)


async def _simulate_visitor(
    server: Server, index: int, speech: Waveform, stop: threading.Event, ages_s: list[float]
) -> None:
    url = f"{server.url.replace('http', 'ws')}/live/stream"
    cookie = {"Cookie": f"earmark_browser={index}"}
    await asyncio.sleep(index * 0.037)
    async with connect(url, origin=server.url, additional_headers=cookie, compression=None) as socket:
        start = time.monotonic()

        async def read_replies() -> None:
            async for message in socket:
                reply = json.loads(message)
                if "error" in reply:
                    raise RuntimeError(reply["error"])
                if "frames" in reply:
                    ages_s.append(time.monotonic() - start - (reply["first"] + len(reply["frames"])) / 100)

        reader = asyncio.create_task(read_replies())
        for count, message in enumerate(
            iter_audio_messages(np.tile(np.roll(speech, index * SAMPLE_RATE), 3)), 1
        ):
            await asyncio.sleep(start + count * CHUNK_S - time.monotonic())
            await socket.send(message)
            if stop.is_set():
                break
    await reader


@contextmanager
def _simulate_visitors(server: Server, visitor_count: int, speech: Waveform) -> Iterator[list[float]]:
    stop = threading.Event()
    ages_s = []

    async def run_visitors() -> None:
        await asyncio.gather(
            *(_simulate_visitor(server, index, speech, stop, ages_s) for index in range(visitor_count))
        )

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(asyncio.run, run_visitors())
        try:
            time.sleep(_RAMP_UP_S)
            wait_until(lambda: ages_s or future.done(), timeout_s=_TIMEOUT_S)
            yield ages_s
        finally:
            stop.set()
            future.result()


def measure_under_load(server: Server, speech: Waveform) -> Iterator[Figure]:
    """Measure uploads while live visitors stream. The simulated visitors also run on this machine."""
    headers = {"Authorization": f"Bearer {add_api_token('benchmark', 3600)}"}

    def time_upload(length_s: int, count: int) -> float:
        def post_clip() -> None:
            files = {"file": ("clip.wav", to_wav(speech[: length_s * SAMPLE_RATE]))}
            requests.post(
                f"{server.url}/api/analyze", files=files, headers=headers, timeout=60
            ).raise_for_status()

        times_s = []
        for _ in range(count):
            time.sleep(0.3)
            times_s.append(measure_seconds(post_clip))
        return statistics.median(times_s)

    def time_uploads() -> np.ndarray:
        return np.array([time_upload(*item) for item in _UPLOAD_COUNTS.items()])

    time_uploads()
    for visitor_count, bound in _BOUNDS_BY_VISITOR_COUNT.items():
        idle_s = time_uploads()
        with _simulate_visitors(server, visitor_count, speech) as ages_s:
            start = time.monotonic()
            loaded_s = time_uploads()
            rate = len(ages_s) / visitor_count / (time.monotonic() - start + _RAMP_UP_S)
        for length_s, ratio in zip(_UPLOAD_COUNTS, loaded_s / idle_s, strict=True):
            title = f"{visitor_count} live visitors: an upload of {length_s} s, times as long"
            yield Figure(title, ratio, "×", lower_is_better=True, **bound)
        yield Figure("  updates a second for each", rate)
        yield Figure("  age of an update when it arrives, 95th percentile", np.percentile(ages_s, 95), "s")


def measure_memory(server: Server, speech: Waveform) -> Iterator[Figure]:
    with _open_live_page(server, speech) as page:
        cdp_session = page.context.new_cdp_session(page)
        sizes = []
        for minutes in (_WARM_UP_MINUTES, _MINUTES - _WARM_UP_MINUTES):
            page.wait_for_timeout(60_000 * minutes)
            cdp_session.send("HeapProfiler.collectGarbage")
            heap = cdp_session.send("Runtime.getHeapUsage")
            sizes.append(
                [
                    psutil.Process(server.process.pid).memory_info().rss,
                    heap["usedSize"] + heap["backingStorageSize"],
                ]
            )
        get_button(page, "Stop").wait_for()
    for name, (before, after) in zip(("server", "page's scripts"), np.transpose(sizes) / 2**20, strict=True):
        title = f"the {name} from minute {_WARM_UP_MINUTES} to {_MINUTES}: growth on {before:.0f} MB"
        yield Figure(title, 100 * (after / before - 1), "%", floor=5, lower_is_better=True)


def run(
    shared: Path, parts: tuple = (measure_tracking, measure_under_load, measure_memory)
) -> Iterator[Figure]:
    speech = _load_speech(shared)
    with use_temporary_home() as home, Server(home) as server:
        for part in parts:
            yield from part(server, speech)
