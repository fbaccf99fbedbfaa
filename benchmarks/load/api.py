"""Throughput of the HTTP API compared with `earmark analyze` on the same clips."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from benchmarks.timing import measure_interleaved, time_python
from harness.server import Server
from ser.runtime.parallel import CORE_COUNT
from ser.workflows.access.credentials import add_api_token

_CLIP_COUNT = 200


def run(shared: Path) -> Iterator[Figure]:
    files = sorted(shared.glob("corpora/emodb/audio/*"))[:_CLIP_COUNT]
    results = {}
    with use_temporary_home() as home, Server(home) as server, ThreadPoolExecutor(2 * CORE_COUNT) as pool:
        headers = {"Authorization": f"Bearer {add_api_token('benchmark', 3600)}"}

        def post_file(file: Path) -> list[dict]:
            form = {"file": (str(file), file.read_bytes())}
            return requests.post(f"{server.url}/api/analyze", files=form, headers=headers, timeout=120).json()

        def analyze_with_api() -> None:
            results["api"] = [voice for voices in pool.map(post_file, files) for voice in voices]

        def analyze_with_command(paths: list[Path]) -> None:
            _, output = time_python("-m", "ser", "analyze", "--format", "json", *paths)
            results["command"] = list(map(json.loads, output.splitlines()))

        api_s, startup_s, command_s = measure_interleaved(
            analyze_with_api,
            lambda: analyze_with_command(files[:2]),
            lambda: analyze_with_command(files),
            rounds=2,
        )

    # The server is running already, so the command's startup time is excluded.
    api_rate = len(files) / api_s
    command_rate = (len(files) - 2) / (command_s - startup_s)
    yield Figure(
        "the API's clips a second (peer: earmark analyze, once it has started)", api_rate, "", command_rate
    )
    yield Figure("  as a share of the peer's", 100 * api_rate / command_rate, "%", floor=80)
    yield Figure("  with the command's start counted", 100 * command_s / api_s, "%")
    mismatch_count = sum(
        api_result != command_result
        for api_result, command_result in zip(results["api"], results["command"], strict=True)
    )
    yield Figure("  answers that differ", mismatch_count, floor=0, lower_is_better=True)
