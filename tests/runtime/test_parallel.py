import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from itertools import count, islice

import pytest

import ser
from harness.server import find_free_port
from harness.stores import read_all_tables
from ser.analysis import to_dict
from ser.audio import batch
from ser.audio.decode import DecodeLimits
from ser.corpora.sources import open_corpus_files
from ser.runtime import parallel
from ser.runtime.parallel import has_all_cores, parallel_map
from ser.workflows.library.importing import add_corpus
from ser.workflows.models import versions


def test_parallel_map_uses_every_core_and_preserves_order(monkeypatch):
    monkeypatch.setattr(parallel, "CORE_COUNT", 4)
    barrier = threading.Barrier(4, timeout=20)
    items = count()

    def process_item(number):
        if number < 4:
            barrier.wait()
        return number, has_all_cores()

    assert list(islice(parallel_map(process_item, items), 8)) == [(number, False) for number in range(8)]
    assert next(items) <= 8 + 3 * 4
    assert list(parallel_map(process_item, [9])) == [(9, True)]


def test_parallel_map_raises_at_index_of_failed_item():
    results = parallel_map(lambda number: 1 / number, [1, 0, 2])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_parallel_map_close_cancels_nested_work():
    results = parallel_map(lambda steps: sum(parallel_map(abs, steps)), [[1, 2], count()])
    assert next(results) == 3
    results.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("parallel_map")]


def test_process_sources_locks_only_for_long_recordings(speak, monkeypatch):
    sources = [("a", speak()), ("b", speak()), ("c", b"junk")]

    def is_lock_held(_recording):
        return batch._long_recording_lock.locked()

    assert list(batch.process_sources(is_lock_held, sources))[:2] == [False, False]
    monkeypatch.setattr(batch, "_SHORT_RECORDING_LIMITS", DecodeLimits(2**20, max_duration_s=1))
    *lock_states, failure = batch.process_sources(is_lock_held, sources)
    assert lock_states == [True, True]
    assert "c is not audio" in str(failure)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and its two worker processes, which have no store and another working directory."""
    address = f"tcp://127.0.0.1:{find_free_port()}"
    # By default, the scheduler and the other worker try for 30 s to connect to a killed worker.
    env = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}
    with ExitStack() as stack:

        def start_process(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--no-dashboard", *options]
            command += ["--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start_process("scheduler", "--host", address)
        options = [
            address,
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-nanny",
            "--local-directory",
            tmp_path,
        ]
        yield address, [start_process("worker", *options) for _ in range(2)]


@pytest.mark.slow
def test_cluster_gives_same_results_after_worker_is_killed(cluster, corpus, earmark, tmp_path, monkeypatch):
    from distributed import Client

    address, workers = cluster
    with Client(address, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)

        def kill_busiest_worker(progress):
            if progress.completed == 2:
                # Choose the worker with the most unfinished tasks and unfetched results.
                running = client.processing()
                stored = client.has_what()
                busiest_address = max(running, key=lambda name: len(running[name]) + len(stored[name]))
                pid = client.run(os.getpid, workers=[busiest_address])[busiest_address]
                next(worker for worker in workers if worker.pid == pid).kill()

        with open_corpus_files(corpus) as files:
            assert (
                add_corpus(files, "tiny", scheduler=address, progress=kill_busiest_worker).added_count == 12
            )
            assert len(client.nthreads()) == 1
            cluster_embeddings = read_all_tables()["vectors"]
            monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "local"))
            add_corpus(files, "tiny")
    assert read_all_tables()["vectors"] == cluster_embeddings

    versions.activate_version(versions.upload_version(versions.download_version("shipped")).name)
    monkeypatch.chdir(corpus)
    paths = ["audio/sad-0.wav", "labels.csv", "missing.wav"]
    result = earmark("analyze", *paths, "--format", "json", "--scheduler", address)
    valid, invalid, missing = map(json.loads, result.stdout.splitlines())
    assert valid == json.loads(json.dumps(to_dict(ser.analyze(paths[0])[0])))
    assert valid["model"] == "v1"
    assert "not audio" in invalid["error"]
    assert "cannot be opened" in missing["error"]


def test_cluster_error_names_unreachable_scheduler(earmark, corpus, monkeypatch):
    monkeypatch.setattr("ser.runtime.cluster._TIMEOUT_S", 0.3)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unlistening_socket.getsockname())
        result = earmark("corpus", "add", corpus, "--scheduler", address)
    assert result.returncode == 1
    assert f"No Dask scheduler answers at {address}" in result.stderr
