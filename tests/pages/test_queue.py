from contextlib import ExitStack
from math import inf
from unittest.mock import Mock

from pages.components import queue
from ser.runtime.job_queue import JobQueue


def test_enter_job_queue_shows_queue_position_then_progress(monkeypatch):
    job_queue = JobQueue(1, long_s=inf)
    placeholder = Mock()
    monkeypatch.setattr(queue, "get_shared_queue", lambda: job_queue)
    monkeypatch.setattr(queue.st, "empty", lambda: placeholder)
    with ExitStack() as earlier_job:
        earlier_job.enter_context(job_queue.acquire_slot())
        placeholder.info.side_effect = lambda *_, **__: earlier_job.close()
        with queue.enter_job_queue("Measuring…") as outer, queue.enter_job_queue() as inner:
            assert inner is outer
    assert [call[0] for call in placeholder.method_calls] == ["info", "progress", "empty"]
    assert "You are number 1 in the queue" in placeholder.info.call_args.args[0]
