import importlib

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue

RESPONSE_TYPES = [field.name for field in ForwardMsg.DESCRIPTOR.fields if field.name.endswith("_response")]


@pytest.mark.parametrize("response_type", RESPONSE_TYPES)
def test_rerun_keeps_an_unsent_response_and_drops_an_unsent_element(response_type):
    importlib.import_module("app")
    response = ForwardMsg(**{response_type: {}})
    queue = ForwardMsgQueue()
    queue.enqueue(ForwardMsg(delta={"new_element": {"markdown": {"body": "stale"}}}))
    queue.enqueue(response)
    # A session makes this call when its script starts.
    queue.clear(retain_lifecycle_msgs=True)
    assert queue.flush() == [response]
