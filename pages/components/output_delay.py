"""Lets a page send a quick run's elements together, so that the browser renders once instead of at every step.

Streamlit has no public hook for this, so this module uses the private attributes of its sessions.
"""

import asyncio
import time

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime import forward_msg_queue
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import get_script_run_ctx

_MAX_DELAY_S = 0.25
# By session id.
_deadlines: dict[str, float] = {}
_flush_immediately = AppSession.flush_browser_queue


def delay_output() -> None:
    """Send this run's elements together when it ends, or after `_MAX_DELAY_S`."""
    if context := get_script_run_ctx():
        _deadlines[context.session_id] = time.monotonic() + _MAX_DELAY_S


def install_output_delay() -> None:
    AppSession.flush_browser_queue = _flush_unless_delayed  # type: ignore[assignment, method-assign]


def _flush_unless_delayed(session: AppSession) -> list[ForwardMsg]:
    remaining_s = _deadlines.get(session.id, 0) - time.monotonic()
    message_types = {message.WhichOneof("type") for message in session._browser_queue._queue}
    if remaining_s <= 0 or "script_finished" in message_types:
        _deadlines.pop(session.id, None)
    # The browser gets the run's state and the responses to its requests without a delay.
    elif (
        message_types.isdisjoint(forward_msg_queue._LIFECYCLE_MSG_TYPES)
        and session._message_enqueued_callback
    ):
        asyncio.get_running_loop().call_later(remaining_s, session._message_enqueued_callback)
        return []
    return _flush_immediately(session)
