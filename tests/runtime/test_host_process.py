"""Side effects of the library on the program and the machine that host it."""

import json
import os
import subprocess
import sys
import threading

import pytest
from threadpoolctl import ThreadpoolController

import ser
from ser import examples
from ser.encoders.whisper import WhisperEncoder
from ser.runtime.blas import limit_blas_threads

CLIP = examples.get_example_path(examples.NATURAL)
ANALYZE_ON_ONE_CORE = """
import json, os, sys
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import ser
ser.analyze(sys.argv[1])
print(json.dumps([sorted(os.sched_getaffinity(int(thread))) for thread in os.listdir("/proc/self/task")]))
"""


@pytest.fixture
def blas():
    """The BLAS libraries, set to three threads as a host program might set them."""
    controller = ThreadpoolController().select(user_api="blas")
    with controller.limit(limits=3):
        yield controller


def get_thread_counts(blas):
    return {library["num_threads"] for library in blas.info()}


@pytest.mark.slow
def test_analyze_writes_nothing_to_a_fresh_home_directory(tmp_path):
    # ONNX Runtime turns its telemetry off by itself where variables such as CI are set.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {
        "HOME": str(tmp_path),
        "EARMARK_ENCODER": str(WhisperEncoder().ensure_model_file().parent),
    }
    subprocess.run([sys.executable, "-m", "ser", "analyze", CLIP], env=environment, check=True)
    assert list(tmp_path.rglob("*")) == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads thread affinities from /proc")
@pytest.mark.slow
def test_analyze_keeps_every_thread_within_the_cpu_affinity():
    affinities = json.loads(subprocess.check_output([sys.executable, "-c", ANALYZE_ON_ONE_CORE, CLIP]))
    assert {core for affinity in affinities for core in affinity} == {min(os.sched_getaffinity(0))}


def test_analyze_limits_blas_only_while_it_runs(blas):
    thread_counts = set()
    ser.analyze(CLIP, progress=lambda _: thread_counts.update(get_thread_counts(blas)))
    assert 1 in thread_counts
    assert get_thread_counts(blas) == {3}


def test_limit_blas_threads_lasts_until_the_last_overlapping_block_exits(blas):
    entered, may_exit = threading.Event(), threading.Event()

    @limit_blas_threads()
    def hold_limit():
        entered.set()
        may_exit.wait()

    thread = threading.Thread(target=hold_limit)
    with limit_blas_threads():
        thread.start()
        entered.wait()
    thread_counts = get_thread_counts(blas)
    may_exit.set()
    thread.join()
    assert 1 in thread_counts
    assert get_thread_counts(blas) == {3}
