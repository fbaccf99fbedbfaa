import asyncio
from types import SimpleNamespace

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue

from pages.components import output_delay

ELEMENT = ForwardMsg(delta={"new_element": {"markdown": {"body": "text"}}})


@pytest.fixture
def session(monkeypatch):
    """A session whose run has called `delay_output` and drawn `ELEMENT`. Its clock is `now_s`."""
    flush_request = asyncio.Event()
    session = SimpleNamespace(id="session", now_s=0, flush_request=flush_request)
    session._browser_queue = ForwardMsgQueue()
    session._message_enqueued_callback = flush_request.set
    monkeypatch.setattr(output_delay, "get_script_run_ctx", lambda: SimpleNamespace(session_id=session.id))
    monkeypatch.setattr(output_delay, "time", SimpleNamespace(monotonic=lambda: session.now_s))
    monkeypatch.setattr(output_delay, "_deadlines", {})
    output_delay.delay_output()
    session._browser_queue.enqueue(ELEMENT)
    return session


def flush_queue(session):
    async def flush_on_event_loop():
        return output_delay._flush_unless_delayed(session)

    return asyncio.run(flush_on_event_loop())


def test_elements_are_sent_when_the_run_ends(session):
    assert flush_queue(session) == []
    finished = ForwardMsg(script_finished=ForwardMsg.FINISHED_SUCCESSFULLY)
    session._browser_queue.enqueue(finished)
    assert flush_queue(session) == [ELEMENT, finished]
    assert not output_delay._deadlines


def test_run_state_is_not_delayed(session):
    status = ForwardMsg(session_status_changed={"script_is_running": True})
    session._browser_queue.enqueue(status)
    assert flush_queue(session) == [ELEMENT, status]


def test_elements_are_sent_at_the_deadline_without_another_message(session):
    async def wait_for_flush_request():
        assert output_delay._flush_unless_delayed(session) == []
        await asyncio.wait_for(session.flush_request.wait(), 30)

    asyncio.run(wait_for_flush_request())
    session.now_s = output_delay._MAX_DELAY_S
    assert flush_queue(session) == [ELEMENT]
