"""The time of a 3 s clip on the Analyze page in Chromium, beyond the analysis itself."""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.clock import measure_seconds, uses_cpu_clock
from benchmarks.interfaces.server import SERVER_ENVIRONMENT
from benchmarks.load.visitors import make_speech_files
from benchmarks.studies.scratch import use_temporary_home
from harness.server import BROWSERS, DESKTOP, Server, launch_chromium

_ROUND_COUNT = 15
_WARM_UP_ROUND_COUNT = 3
_TIMEOUT_MS = 120_000
_IDLE_MS = 500
# Playwright's own waits poll at intervals of up to 0.5 s. This resolves with the seconds from the upload until the
# frame after the last line and the three charts are in the document. The charts of d6f82e2 are Plotly's.
_INSTALL_TIMER = """() => void (window.timer = new Promise((resolve) => {
  let start;
  addEventListener("change", () => (start = performance.now()), { capture: true, once: true });
  const observer = new MutationObserver(() => {
    if (document.querySelectorAll("figure.chart, .js-plotly-plot:has(.trace)").length < 3) return;
    if (!document.querySelector(".st-key-result").textContent.includes("Model version")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
  });
  observer.observe(document.body, { subtree: true, childList: true });
}))"""
_AWAIT_TIMER = """(timeout) =>
  Promise.race([timer, new Promise((_, reject) => setTimeout(reject, timeout, new Error("No result was drawn.")))])"""
_TIME_ANALYSES = """
import statistics, sys, time, timeit, ser
clock, *paths = sys.argv[1:]
times = [timeit.timeit(lambda: ser.analyze(path), number=1, timer=getattr(time, clock)) for path in paths]
print(statistics.median(times))
"""


def measure_page_overheads(shared: Path, source_directories: Sequence[Path]) -> list[float]:
    """Return the median seconds for the Earmark in each of `source_directories`. They take turns."""
    with ExitStack() as stack:
        home = stack.enter_context(use_temporary_home())
        paths = [home.with_name(f"{index}.wav") for index in range(_WARM_UP_ROUND_COUNT + _ROUND_COUNT)]
        for path, data in zip(paths, make_speech_files(shared, len(paths), 3), strict=True):
            path.write_bytes(data)
        analysis_times_s = [_time_analysis(directory, paths) for directory in source_directories]
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(
            launch_chromium(playwright, next(filter(None, map(shutil.which, BROWSERS))))
        )
        pages = []
        for index, directory in enumerate(source_directories):
            server = Server(home.with_name(f"home-{index}"), cwd=directory, env=SERVER_ENVIRONMENT)
            pages.append(browser.new_page(**DESKTOP))
            pages[-1].set_default_timeout(_TIMEOUT_MS)
            pages[-1].goto(stack.enter_context(server).url)
        rounds = [[_time_upload(page, path) for page in pages] for path in paths][_WARM_UP_ROUND_COUNT:]
    page_times_s = map(statistics.median, zip(*rounds, strict=True))
    return [page_s - analysis_s for page_s, analysis_s in zip(page_times_s, analysis_times_s, strict=True)]


def _time_analysis(source_directory: Path, paths: Sequence[Path]) -> float:
    clock = "process_time" if uses_cpu_clock() else "perf_counter"
    # The first of these calls loads the models, and the median ignores it.
    command = [sys.executable, "-c", _TIME_ANALYSES, clock, paths[0], paths[0], *paths]
    return float(subprocess.check_output(command, cwd=source_directory))


def _time_upload(page: Page, path: Path) -> float:
    page.get_by_text("About the examples").wait_for()
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.wait_for_timeout(_IDLE_MS)
    page.evaluate(_INSTALL_TIMER)
    uploader = page.locator("input[type=file]").first.element_handle()
    wait_for_result = partial(page.evaluate, _AWAIT_TIMER, _TIMEOUT_MS)
    measured_s = measure_seconds(lambda: (uploader.set_input_files(path), wait_for_result()))
    duration_s = measured_s if uses_cpu_clock() else wait_for_result()
    page.get_by_test_id("stFileChipDeleteBtn").locator("button").click()
    page.get_by_text("Model version").wait_for(state="detached")
    return duration_s
