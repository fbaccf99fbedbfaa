import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf

import pytest

from harness.waiting import wait_until
from ser import examples
from ser.analysis import encoding
from ser.audio.decode import decode
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime import job_queue
from ser.runtime.parallel import parallel_map
from ser.runtime.priority import get_job_priority
from ser.runtime.quotas import LimitError


def abandon_wait(position):
    raise TimeoutError(position)


@pytest.fixture
def executor(monkeypatch):
    monkeypatch.setattr(job_queue, "_REPORT_INTERVAL_S", 0.005)
    with ThreadPoolExecutor(12) as executor:
        yield executor


def test_queue_runs_jobs_in_arrival_order_and_reports_positions(executor):
    queue = job_queue.JobQueue(1, long_s=inf)
    positions = {}
    order = []

    def run_job(index):
        with queue.acquire_slot(on_wait=lambda position: positions.update({index: position})):
            order.append(index)

    with queue.acquire_slot():
        for index in range(4):
            executor.submit(run_job, index)
            wait_until(lambda: len(positions) > index)  # noqa: B023
        assert positions == {0: 1, 1: 2, 2: 3, 3: 4}
    wait_until(lambda: len(order) == 4)
    assert order == [0, 1, 2, 3]


def test_yield_slot_lets_waiting_job_run_first(executor):
    queue = job_queue.JobQueue(1, slice_s=0, long_s=inf)

    def run_short_job():
        with queue.acquire_slot():
            return "done"

    with queue.acquire_slot() as yield_slot:
        future = executor.submit(run_short_job)
        wait_until(lambda: queue.waiting_count)
        assert not future.done()
        yield_slot()
        assert future.result(30) == "done"


def test_queue_starts_one_extra_job_for_long_job(executor):
    queue = job_queue.JobQueue(1, long_s=0)
    with (
        queue.acquire_slot(),
        queue.acquire_slot(on_wait=abandon_wait),
        pytest.raises(TimeoutError),
        queue.acquire_slot(on_wait=abandon_wait),
    ):
        pass


def test_queue_gives_owner_one_slot_and_removes_abandoned_job(executor):
    queue = job_queue.JobQueue(2)

    with queue.acquire_slot("ada"):
        with pytest.raises(TimeoutError, match="1"), queue.acquire_slot("ada", abandon_wait):
            pass
        with queue.acquire_slot("ben", abandon_wait):
            assert queue.waiting_count == 0


def test_queue_never_exceeds_slot_count(executor):
    queue = job_queue.JobQueue(3, slice_s=0, long_s=inf)
    running = set()
    running_counts = []

    def run_job(index):
        with queue.acquire_slot(index % 5) as yield_slot:
            for _ in range(index % 4 + 1):
                running.add(threading.get_ident())
                time.sleep(0.001)
                running_counts.append(len(running))
                running.remove(threading.get_ident())
                yield_slot()

    list(executor.map(run_job, range(60)))
    assert max(running_counts) == 3
    assert len(running_counts) == 150
    assert queue.waiting_count == 0


def test_queue_rejects_job_when_full(monkeypatch):
    monkeypatch.setattr(job_queue, "MAX_WAITING", 0)
    with (
        pytest.raises(LimitError, match=r"queue is full\. Try again in 30 seconds"),
        job_queue.JobQueue(1).acquire_slot(),
    ):
        pass


def test_short_job_starts_while_long_jobs_hold_and_await_every_slot(executor):
    queue = job_queue.JobQueue(1, slice_s=0, long_s=0)
    stop_event = threading.Event()

    def run_long_job():
        with queue.acquire_slot() as yield_slot:
            while not stop_event.wait(0.001):
                yield_slot()

    futures = [executor.submit(run_long_job) for _ in range(3)]
    try:
        wait_until(lambda: queue.waiting_count == 2 and all(job.previous_turns_s for job in queue._waiting))
        with queue.acquire_slot(on_wait=abandon_wait):
            assert not any(future.done() for future in futures)
    finally:
        stop_event.set()


def list_worker_niceness():
    return list(parallel_map(lambda _: os.getpriority(os.PRIO_PROCESS, threading.get_native_id()), range(2)))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives a thread a niceness.")
def test_long_job_gets_low_priority_only_once_another_job_arrives(executor):
    queue = job_queue.JobQueue(1, long_s=0)
    niceness = os.getpriority(os.PRIO_PROCESS, 0)

    def run_other_job():
        with queue.acquire_slot():
            pass

    with queue.acquire_slot() as yield_slot:
        yield_slot()
        assert list_worker_niceness() == [niceness] * 2
        executor.submit(run_other_job).result(30)
        assert list_worker_niceness() == [min(niceness + 10, 19)] * 2
    assert list_worker_niceness() == [niceness] * 2


def test_long_recording_leaves_the_short_slots_at_once(executor, monkeypatch):
    queue = job_queue.JobQueue(1, long_s=inf)
    recording = decode(examples.get_example_path(examples.NATURAL))

    def run_other_job():
        with queue.acquire_slot(on_wait=abandon_wait):
            pass

    with queue.acquire_slot():
        encoding.encode_voices(recording, load_pretrained_bundle())
        with pytest.raises(TimeoutError):
            executor.submit(run_other_job).result()
        monkeypatch.setattr(encoding, "_LONG_JOB_THRESHOLD_S", recording.duration_s / 2)
        encoding.encode_voices(recording, load_pretrained_bundle())
        executor.submit(run_other_job).result()
        assert get_job_priority().is_low
