"""Latency in Chromium from an answer to the next clip, in a small and a very large study.

The peer is a minimal Streamlit button.
"""

import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, expect, sync_playwright
from sqlalchemy import insert

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from db.tables import Audio, Clip, Item, Listener, Vote
from harness.actions import get_button
from harness.crowds import open_study
from harness.server import BROWSERS, Server, launch_chromium
from ser.audio.encode import to_wav
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import Study
from ser.workflows.store.transactions import write_transaction

_CLIP_COUNTS = (100, 100_000)
_TRIALS = 35
_WARM_UP_TRIALS = 5
_VOTES_PER_CLIP = 10
_CLIPS_PER_LISTENER = 50
_CLIP_S = 0.3
_TIMEOUT_MS = 120_000

# Both are timed inside the page, from the click.
_TIME_PEER_CLICK = """(button) => new Promise((resolve) => {
  const text = () => document.querySelector('[data-testid="stText"]').textContent;
  const before = text(), start = performance.now();
  const observer = new MutationObserver(() => {
    if (text() === before) return;
    resolve(performance.now() - start);
    observer.disconnect();
  });
  observer.observe(document.body, { subtree: true, childList: true, characterData: true });
  button.click();
})"""
_TIME_ANSWER = """(button) => {
  const { player } = button.closest(".player"), status = player.part("saving"), start = performance.now();
  const when = (listen) => new Promise((resolve) => listen(() => resolve(performance.now() - start)));
  const playing = when((done) => player.sounds.audio.addEventListener("playing", done, { once: true }));
  button.click();
  const saved = when((done) => {
    new MutationObserver(() => status.textContent === "Saved" && done()).observe(status, { childList: true });
  });
  return Promise.all([playing, saved]);
}"""


def run() -> Iterator[Figure]:
    with ExitStack() as stack:
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(
            launch_chromium(playwright, next(filter(None, map(shutil.which, BROWSERS))))
        )
        pages = []
        for clip_count in _CLIP_COUNTS:
            home = stack.enter_context(use_temporary_home())
            study = create_filled_study(clip_count)
            pages.append(_start_listening(browser, stack.enter_context(Server(home)), study))
        peer_page = open_peer_page(stack, browser, home)

        rounds = [
            [*_time_answer(pages[0]), *_time_answer(pages[1]), time_peer_click(peer_page)]
            for _ in range(_TRIALS)
        ]
        start = time.perf_counter()
        load_study_results(study).aggregations["emotion"].alpha  # noqa: B018
        dashboard_s = time.perf_counter() - start

    small_ms, small_saved_ms, large_ms, large_saved_ms, peer_ms = map(
        statistics.median, zip(*rounds[_WARM_UP_TRIALS:], strict=True)
    )
    yield Figure(
        "from an answer until the next clip plays (peer: a bare Streamlit button)", small_ms, "ms", peer_ms
    )
    yield Figure("  over the peer", small_ms / peer_ms, "×", floor=2, lower_is_better=True)
    yield Figure(
        "  with 100,000 clips and a million votes, over 100 clips",
        large_ms / small_ms,
        "×",
        floor=1.5,
        lower_is_better=True,
    )
    yield Figure("from an answer until it is on disk and the page says so", small_saved_ms, "ms", peer_ms)
    yield Figure("  over the peer", small_saved_ms / peer_ms, "×", floor=2, lower_is_better=True)
    yield Figure(
        "  with 100,000 clips and a million votes",
        large_saved_ms / small_saved_ms,
        "×",
        floor=1.5,
        lower_is_better=True,
    )
    yield Figure("the dashboard's results for a million votes", dashboard_s, "s")


def open_peer_page(stack: ExitStack, browser: Browser, home: Path) -> Page:
    # Run from the temporary directory, so that it has Streamlit's own settings and not Earmark's.
    command = [sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("bare_button.py"))]
    command += [
        "--server.headless=true",
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
        "--server.port",
    ]
    peer_page = browser.new_page()
    peer_page.goto(stack.enter_context(Server(home, command=command, cwd=home, ready=r"http://\S+\n")).url)
    expect(peer_page.get_by_text("Click 0")).to_be_visible(timeout=_TIMEOUT_MS)
    return peer_page


def _start_listening(browser: Browser, server: Server, study: Study) -> Page:
    page = browser.new_page()
    page.set_default_timeout(_TIMEOUT_MS)
    page.goto(f"{server.url}/listen?study={study.slug}")
    get_button(page, "I agree, start").click()
    get_button(page, "Play").click()
    return page


def _time_answer(page: Page) -> list[float]:
    expect(get_button(page, "Sad")).to_be_enabled(timeout=_TIMEOUT_MS)
    times = get_button(page, "Sad").evaluate(_TIME_ANSWER)
    expect(get_button(page, "Sad")).to_be_enabled(timeout=_TIMEOUT_MS)
    return times


def time_peer_click(page: Page) -> float:
    time_ms = get_button(page, "Next").evaluate(_TIME_PEER_CLICK)
    page.wait_for_timeout(1000 * _CLIP_S)
    return time_ms


def create_filled_study(clip_count: int) -> Study:
    """Create an open study whose `clip_count` clips have half of their votes.

    Rows are inserted in bulk, since submitting a million answers would take hours.
    """
    study = open_study(1, duration_s=_CLIP_S, votes_wanted=2 * _VOTES_PER_CLIP, stopping="fixed")
    rng = np.random.default_rng(0)
    wav = to_wav(np.float32(0.1 * np.sin(np.arange(int(_CLIP_S * 16_000)) / 5)))
    ids = range(1000, 1000 + clip_count)
    clip = {"corpus": "bulk", "contributed": False, "approved": True, "duration_s": _CLIP_S}
    item = {"study_id": study.id, "role": "clip", "duration_s": _CLIP_S, "known": {}, "model": {}}
    item |= {"votes": _VOTES_PER_CLIP, "needed": _VOTES_PER_CLIP}
    listener = {"study_id": study.id, "seed": 0, "stage": "finished"}
    vote = {"role": "clip", "status": "counted", "elapsed_s": 2.0}
    group_count = clip_count // _CLIPS_PER_LISTENER
    with write_transaction() as session:
        execute = session.connection().execute
        execute(insert(Clip), [clip | {"id": id_, "sha256": str(id_), "name": f"{id_}.wav"} for id_ in ids])
        execute(insert(Audio), [{"clip_id": id_, "data": wav} for id_ in ids])
        execute(insert(Item), [item | {"id": id_, "clip_id": id_, "shuffle": rng.random()} for id_ in ids])
        identities = (
            {"id": id_, "pseudonym": f"P{id_}", "browser_hash": str(id_), "key": str(id_)}
            for id_ in range(1, 1 + group_count * _VOTES_PER_CLIP)
        )
        execute(insert(Listener), [listener | identity for identity in identities])
        for vote_index in range(_VOTES_PER_CLIP):
            answers = np.where(
                rng.random(clip_count) < 0.5, np.array(ids) % 8, rng.integers(8, size=clip_count)
            )
            rows = [
                vote
                | {
                    "token": f"{vote_index}-{id_}",
                    "item_id": id_,
                    "answers": {"emotion": study.design.emotions[answer]},
                }
                | {"listener_id": 1 + vote_index * group_count + clip_index // _CLIPS_PER_LISTENER}
                for clip_index, (id_, answer) in enumerate(zip(ids, answers, strict=True))
            ]
            execute(insert(Vote), rows)
    return study
