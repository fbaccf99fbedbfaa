"""Latency in Chromium of labelling and editing a span, in one-minute and one-hour recordings.

The peer is a minimal Streamlit button.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, expect, sync_playwright

from benchmarks.clock import measure_seconds
from benchmarks.report import Figure
from benchmarks.studies.latency import open_peer_page, time_peer_click
from benchmarks.studies.scratch import use_temporary_home
from harness.server import BROWSERS, Server, launch_chromium
from harness.voices import load_example_waveform
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.workflows.annotation import projects
from ser.workflows.library.importing import add_corpus

_SPAN_S = 3.6
_SPAN_COUNTS = (17, 1000)
_ROUNDS = 14
_WARM_UP_ROUNDS = 3
# Timed inside the page, from the key: until the next span plays, and until the page says that it is saved.
_TIME_KEY_PRESS = """(root, [key, code]) => {
  const { editor } = root, status = editor.part("saving"), start = performance.now();
  const when = (listen) => new Promise((resolve) => listen(() => resolve(performance.now() - start)));
  const playing = code ? when((done) => editor.sound.addEventListener("playing", done, { once: true })) : 0;
  editor.part("view").dispatchEvent(new KeyboardEvent("keydown", { key, code, bubbles: true }));
  const saved = when((done) => {
    new MutationObserver(() => status.textContent === "Saved" && done()).observe(status, { childList: true });
  });
  return Promise.all([playing, saved]);
}"""
_MEASURE_FRAME_RATE = """async ({ editor }) => {
  const start = performance.now();
  for (let frame = 0; frame < 120; frame++) {
    editor.canvas.zoom(frame < 60 ? 1.09 : 1 / 1.09);
    await new Promise(requestAnimationFrame);
  }
  return 120_000 / (performance.now() - start);
}"""


def _create_project(span_count: int) -> tuple[projects.Annotator, float]:
    """Create a project with `span_count` spans, and return its invited annotator and the import time in seconds."""
    wav = to_wav(np.resize(load_example_waveform(examples.LONG), int(span_count * _SPAN_S * SAMPLE_RATE)))
    labels = "".join(f"{index * _SPAN_S}\t{index * _SPAN_S + 3}\t\n" for index in range(span_count))
    import_s = measure_seconds(
        lambda: add_corpus(index_uploaded_files([("talk.wav", wav), ("talk.txt", labels.encode())]), "talk")
    )
    study = projects.create_project(projects.make_project_design("Talk"), ["talk"], "talk")
    return projects.invite_annotator(study, "Simulated"), import_s


def _time_edits(editor: Locator) -> tuple[float, float, float]:
    """Label a span, merge two spans and undo the merge.

    Return the milliseconds until the next span plays, until the label is saved and until the merge is saved.
    """
    times = []
    for key in (["1", "Digit1"], ["m", ""], ["z", ""]):
        times += editor.evaluate(_TIME_KEY_PRESS, key)
        editor.page.wait_for_timeout(250)
    return times[0], times[1], times[3]


def run(shared: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(
            launch_chromium(playwright, next(filter(None, map(shutil.which, BROWSERS))))
        )
        editors = []
        for span_count in _SPAN_COUNTS:
            home = stack.enter_context(use_temporary_home())
            annotator, import_s = _create_project(span_count)
            page = browser.new_page()
            page.goto(f"{stack.enter_context(Server(home)).url}/annotators/{annotator.key}")
            expect(page.locator("#progress")).to_contain_text(f"of {span_count}", timeout=60_000)
            page.locator("#place").click()
            editors.append(page.locator(".editor"))
        peer_page = open_peer_page(stack, browser, home)
        rounds = [
            [*_time_edits(editors[0]), *_time_edits(editors[1]), time_peer_click(peer_page)]
            for _ in range(_ROUNDS)
        ]
        frame_rate = editors[1].evaluate(_MEASURE_FRAME_RATE)
    _, short_label_ms, short_merge_ms, playback_ms, label_ms, merge_ms, peer_ms = np.median(
        rounds[_WARM_UP_ROUNDS:], axis=0
    )
    lower = {"lower_is_better": True}
    yield Figure(
        "in an hour, from one key until the next span plays (peer: a bare button)", playback_ms, "ms", peer_ms
    )
    yield Figure("  over the peer", playback_ms / peer_ms, "×", floor=2, **lower)
    yield Figure(
        f"a label is saved ({label_ms:.0f} ms): 1,000 spans in an hour over a minute's",
        label_ms / short_label_ms,
        "×",
        floor=1.5,
        **lower,
    )
    yield Figure(
        f"a merge is saved ({merge_ms:.0f} ms): the same", merge_ms / short_merge_ms, "×", floor=1.5, **lower
    )
    yield Figure("zooming out to the hour and back", frame_rate, "fps")
    yield Figure("importing the hour with its 1,000 spans", import_s, "s")
