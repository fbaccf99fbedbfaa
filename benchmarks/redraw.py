"""Redraw latency in Chromium of the Explore page's controls, and the size of the figure data."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from harness.actions import wait_for_rerun
from harness.server import BROWSERS, DESKTOP, Server, launch_chromium
from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_playable

_DURATIONS_S = (10, 600)
_ROUNDS = 7
_WARM_UP_ROUNDS = 2
# Records the times of the last click or key, the last change to what a chart shows, and the end of the rerun.
_INSTALL_MONITOR = """() => {
  const times = (window.times = { start: 0, drawn: 0, ended: 0 });
  for (const kind of ["click", "keyup"]) addEventListener(kind, () => (times.start = performance.now()), true);
  let shown = "";
  new MutationObserver((changes) => {
    if (changes.some((change) => change.attributeName === "data-test-script-state")) times.ended = performance.now();
    if (!changes.some((change) => change.target.closest?.(".main-svg"))) return;
    const charts = [...document.querySelectorAll(".js-plotly-plot")].filter((chart) => chart.checkVisibility());
    const parts = charts.flatMap((chart) => [...chart.querySelectorAll("path, image")]);
    const picture = parts.map((part) => part.getAttribute("d") ?? part.href?.baseVal).join();
    if (picture !== shown) [shown, times.drawn] = [picture, performance.now()];
  }).observe(document.body, { subtree: true, childList: true, attributes: true });
}"""
_IS_IDLE = """() => times.drawn > times.start && performance.now() - Math.max(times.drawn, times.ended) > 300
  && document.querySelector("[data-test-script-state=notRunning]")"""
_FIGURE_BYTES = """(plots) => plots.map(({ data, layout }) => JSON.stringify([data, layout.images], (key, value) =>
  key === "_inputArray" || ArrayBuffer.isView(value) ? undefined : value).length).reduce((a, b) => a + b)"""

Action = Callable[[Page, int], None]


def _make_click_action(*labels: str) -> Action:
    return lambda page, round_index: page.get_by_text(
        labels[round_index % len(labels)], exact=True
    ).first.click()


def _make_slider_action(label: str) -> Action:
    return lambda page, _: page.get_by_role("slider", name=label).first.press("ArrowRight")


def _make_select_action(label: str, *options: str) -> Action:
    def select_option(page: Page, round_index: int) -> None:
        page.get_by_role("combobox", name=label).last.click()
        page.get_by_role("option", name=options[round_index % len(options)]).click()

    return select_option


_ACTIONS = {
    "Clip": {"band": _make_click_action("Narrow", "Wide"), "stretch slider": _make_slider_action("Stretch")},
    "One frame": {"coefficients": _make_click_action("40", "13")},
    "Two clips": {"volume": _make_click_action("Even out the volume")},
    "Workshop": {
        "phone line": _make_click_action("Phone line"),
        "pitch slider": _make_slider_action("Shift the pitch"),
    },
    "Corpus": {"feature": _make_select_action("Feature", "Level (dB)", "Pitch (Hz)")},
    "Why this verdict": {"measure": _make_click_action("Pace", "Pitch")},
}


def _open_page(browser: Browser, url: str) -> Page:
    page = browser.new_page(**DESKTOP)
    page.set_default_timeout(300_000)
    page.goto(url)
    page.evaluate(_INSTALL_MONITOR)
    page.wait_for_function(_IS_IDLE, polling=100)
    return page


def _time_action(page: Page, action: Action, round_index: int) -> tuple[float, float]:
    """Return the milliseconds until the chart is redrawn and until the whole page is."""
    action(page, round_index)
    page.wait_for_function(_IS_IDLE, polling=100)
    times = page.evaluate("times")
    return times["drawn"] - times["start"], max(times["drawn"], times["ended"]) - times["start"]


def _select_view(page: Page, view: str) -> None:
    _time_action(page, _make_click_action(view), 0)


def _upload_speech(page: Page, duration_s: int) -> None:
    page.get_by_text("record, upload or pick another").click()
    data, mime_type = to_playable(np.resize(load_example_waveform(), duration_s * SAMPLE_RATE))
    page.locator("input[type=file]").set_input_files(
        {"name": "speech", "mimeType": mime_type, "buffer": data}
    )
    page.get_by_text(f"From 0.00 to {duration_s}.").wait_for()
    page.get_by_text("This stretch").wait_for()
    wait_for_rerun(page)


def _compare_with_peer(peer_page: Page, page: Page, action: Action, title: str) -> Iterator[Figure]:
    # Streamlit debounces sliders, so the peer of a slider is also a slider.
    peer_action = _make_slider_action("Cycles") if "slider" in title else _make_click_action("Faster")
    rounds = [
        [*_time_action(page, action, round_index), _time_action(peer_page, peer_action, 0)[1]]
        for round_index in range(_ROUNDS)
    ]
    chart_ms, page_ms, peer_ms = np.median(rounds[_WARM_UP_ROUNDS:], axis=0)
    note = f"{peer_ms:.0f} ms to our {chart_ms:.0f}, or {page_ms:.0f} to the page's last line"
    yield Figure(
        f"redraw over a bare chart's: {title}", chart_ms / peer_ms, "×", note, floor=3, lower_is_better=True
    )


def run() -> Iterator[Figure]:
    with ExitStack() as stack:
        playwright = stack.enter_context(sync_playwright())
        home = stack.enter_context(use_temporary_home())
        chromium = next(filter(None, map(shutil.which, BROWSERS)))
        browser = stack.enter_context(launch_chromium(playwright, chromium))
        url = stack.enter_context(Server(home)).url + "/explore"
        script = Path(__file__).with_name("bare_chart.py")
        options = (
            "--server.headless=true --server.address=127.0.0.1 --browser.gatherUsageStats=false --server.port"
        )
        command = [sys.executable, "-m", "streamlit", "run", str(script), *options.split()]
        peer_page = _open_page(
            browser, stack.enter_context(Server(home, command=command, cwd=home, ready=r"http://\S+\n")).url
        )

        sizes: dict[str, list[int]] = {view: [] for view in _ACTIONS}
        for duration_s in _DURATIONS_S:
            page = _open_page(browser, url)
            _upload_speech(page, duration_s)
            for view, actions in _ACTIONS.items():
                if view != "Clip":
                    _select_view(page, view)
                sizes[view].append(page.locator(".js-plotly-plot").evaluate_all(_FIGURE_BYTES))
                for control, action in actions.items():
                    yield from _compare_with_peer(
                        peer_page, page, action, f"{duration_s} s, {view}, {control}"
                    )
            page.close()
    for view, byte_counts in sizes.items():
        short, long = byte_counts[0], byte_counts[-1]
        name = f"figure data, 10 minutes over 10 s ({short / 1000:.0f} kB): {view}"
        yield Figure(name, long / short, "×", floor=3, lower_is_better=True)
