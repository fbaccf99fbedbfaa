"""Keeps what Streamlit holds for a session private to its browser, and frees it when the session expires.

Streamlit has no public hook for either, so this module uses the private attributes of its runtime.
"""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from streamlit.runtime import Runtime
from streamlit.runtime.app_session import AppSession

from pages.components.access import get_browser_id
from ser.web.cookies import BROWSER_COOKIE
from ser.web.media import sign_media_url

_SWEEP_INTERVAL_S = 2


@asynccontextmanager
async def protect_sessions() -> AsyncIterator[None]:
    runtime = Runtime.instance()
    _sign_media_urls(runtime)
    sweeper = asyncio.create_task(_sweep_sessions(runtime))
    # Raising in the callback logs a failure at once; otherwise expiry would stop silently.
    sweeper.add_done_callback(lambda task: task.cancelled() or task.result())
    try:
        yield
    finally:
        sweeper.cancel()


def _sign_media_urls(runtime: Runtime) -> None:
    """Wrap the two methods that return media URLs, so that every element's URL is signed for its browser."""
    manager = runtime.media_file_mgr
    add = manager.add
    execute_deferred = manager.execute_deferred

    def add_signed(*args: Any, **kwargs: Any) -> str:
        return sign_media_url(add(*args, **kwargs), get_browser_id())

    def execute_deferred_signed(file_id: str) -> str:
        # A deferred download is generated outside any script run, where `st.context` is empty.
        client = runtime.get_client(manager._deferred_callables[file_id]["session_id"])
        cookies = client.client_context.cookies if client and client.client_context else {}
        return sign_media_url(execute_deferred(file_id), cookies.get(BROWSER_COOKIE, ""))

    vars(manager).update(add=add_signed, execute_deferred=execute_deferred_signed)


async def _sweep_sessions(runtime: Runtime) -> None:
    """Free the sessions that have been disconnected for `server.disconnectedSessionTTL`.

    Streamlit drops an expired session only when another one disconnects, and its files only at a full collection.
    """
    sessions: dict[str, AppSession] = {}
    while True:
        expired_count = _shut_down_expired(runtime, sessions)
        await asyncio.sleep(_SWEEP_INTERVAL_S)
        if expired_count:
            # The shutdown only marks downloads for deletion, and session state has reference cycles.
            runtime.media_file_mgr.remove_orphaned_files()
            gc.collect()


def _shut_down_expired(runtime: Runtime, sessions: dict[str, AppSession]) -> int:
    """Shut down and remove each of `sessions` that can no longer be resumed, add new ones, and count the former."""
    manager: Any = runtime._session_mgr
    resumable = {info.session.id: info.session for info in manager.list_sessions()}
    manager._session_storage._cache.expire()
    expired_ids = sessions.keys() - resumable.keys()
    for session_id in expired_ids:
        _free_session(sessions.pop(session_id))
    sessions.update(resumable)
    return len(expired_ids)


def _free_session(session: AppSession) -> None:
    session.shutdown()
    # A loop variable of the runtime keeps the last session that it served alive, so empty what can hold audio.
    session.session_state.clear()
    # `clear` leaves the widgets' callbacks, whose arguments can be a recording.
    session.session_state._new_widget_state.widget_metadata.clear()
    session._fragment_storage.clear()
    session._client_state.Clear()
