"""Runs expensive work through the shared job queue, so that one visitor cannot block the others."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import streamlit as st

from pages.components.access import get_current_visitor
from pages.components.audio_sources import get_or_compute_in_session
from ser.runtime.job_queue import get_shared_queue
from ser.runtime.progress import Progress, ProgressCallback
from ser.runtime.quotas import LimitError, consume_job_quota

_REDRAW_INTERVAL_S = 0.2
_active_progress_callback: ContextVar[ProgressCallback | None] = ContextVar("in_queue", default=None)


@contextmanager
def enter_job_queue(progress_text: str = "Listening…") -> Iterator[ProgressCallback]:
    """Consume one job of the visitor's quota, show their queue position, then a bar labelled `progress_text`.

    Work that can take over a second must call the yielded progress callback between its steps, which yields the
    slot to other jobs. If a limit is exceeded, the page shows a warning and stops.
    """
    if outer_callback := _active_progress_callback.get():
        yield outer_callback
        return
    placeholder = st.empty()
    current_visitor = get_current_visitor()
    last_draw_time = 0.0

    def show_position(position: int) -> None:
        placeholder.info(
            f"Others are using the server. You are number {position} in the queue.",
            icon=":material/schedule:",
        )

    def report_progress(job_progress: Progress) -> None:
        nonlocal last_draw_time
        yield_slot()
        if time.monotonic() - last_draw_time > _REDRAW_INTERVAL_S:
            placeholder.progress(min(max(float(job_progress), 0), 1.0), progress_text)
            last_draw_time = time.monotonic()

    context_token = _active_progress_callback.set(report_progress)
    try:
        if current_visitor:
            consume_job_quota(current_visitor)
        with get_shared_queue().acquire_slot(current_visitor, show_position) as yield_slot:
            report_progress(Progress(0))
            yield report_progress
    except LimitError as error:
        st.warning(str(error), icon=":material/schedule:")
        st.button("Try again")
        st.stop()
    finally:
        _active_progress_callback.reset(context_token)
        placeholder.empty()


def run_cached_job[T](
    state_key: str, key: Hashable, job: Callable[[ProgressCallback], T], progress_text: str = "Listening…"
) -> T:
    """Return the session's cached result for `key`, or run `job` through the queue and cache its result."""

    def run_job() -> T:
        with enter_job_queue(progress_text) as progress:
            return job(progress)

    # The container is drawn on every run, so that later elements keep their index and audio keeps playing.
    with st.container():
        return get_or_compute_in_session(state_key, key, run_job)


def make_queued_download(job: Callable[[], bytes]) -> Callable[[], bytes]:
    """Wrap `job` for a download button, which generates its file after the page's script has finished."""
    current_visitor = get_current_visitor()

    def generate_file() -> bytes:
        if current_visitor:
            consume_job_quota(current_visitor)
        with get_shared_queue().acquire_slot(current_visitor):
            return job()

    return generate_file
