"""Runs one function on many items on a Dask cluster. Dask reruns the tasks of a worker that dies."""

import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ser.errors import EarmarkError
from ser.runtime.version import get_version

try:
    import dask
    import distributed
except ImportError as import_error:
    raise EarmarkError(
        "A cluster needs Dask. Install it with: pip install 'earmark[cluster]'"
    ) from import_error

_TIMEOUT_S = 30
# Each task contains a file's bytes, which would trigger Dask's large-graph warning.
_DASK_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1GB"}


class ClusterError(EarmarkError):
    """A cluster cannot be reached, or cannot do the work."""


class Cluster:
    def __init__(self, client: distributed.Client, function: Callable[[Any], Any]) -> None:
        self._client = client
        self._wait_for_worker()
        self.thread_count = sum(client.nthreads().values()) or 1
        # As a task, the function and its models are sent once, and are rebuilt if their worker dies.
        self._function_future = client.submit(_unpack, pickle.dumps(function), get_version(), pure=False)

    def submit(self, item: object) -> Callable[[], Any]:
        """Submit `item`, and return a function that waits for its result."""
        return partial(
            self._wait_for_result,
            self._client.submit(_run, self._function_future, pickle.dumps(item), pure=False),
        )

    def _wait_for_result(self, future: distributed.Future) -> Any:
        while not future.done():
            with suppress(TimeoutError):
                return future.result(timeout=_TIMEOUT_S)
            self._wait_for_worker()
        return future.result()

    def _wait_for_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_TIMEOUT_S)
        except TimeoutError as error:
            raise ClusterError(
                "The cluster has no workers. Start some with `dask worker ADDRESS`, and try again."
            ) from error


@contextmanager
def connect_to_cluster(address: str, function: Callable[[Any], Any]) -> Iterator[Cluster]:
    # Dask logs a traceback for each failure that is then explained below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with dask.config.set(_DASK_CONFIG):
        try:
            client = distributed.Client(address, timeout=_TIMEOUT_S / 3, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints."
            ) from error
        with client:
            try:
                yield Cluster(client, function)
            except distributed.KilledWorker as error:
                raise ClusterError(
                    "One file has stopped several workers in turn. They may need more memory."
                ) from error
            except (
                CancelledError,
                distributed.comm.CommClosedError,
                distributed.client.ClosedClientError,
            ) as error:
                raise ClusterError(f"The scheduler at {address} has gone. Try again.") from error
            # Dask wraps the scheduler's ImportError in a RuntimeError.
            except (ImportError, RuntimeError) as error:
                raise ClusterError(
                    f"The cluster failed: {error!r:.200}. "
                    "Check that its scheduler and workers have this version of Earmark."
                ) from error


def _unpack(pickled_function: bytes, client_version: str) -> Any:
    # A worker looks this function up by name in its own Earmark, so a rename would skip the check on other versions.
    worker_version = get_version()
    if worker_version != client_version:
        raise ClusterError(
            f"A worker has Earmark {worker_version}. Install {client_version} on each, as on this machine."
        )
    return pickle.loads(pickled_function)


def _run(function: Callable[[Any], Any], item: bytes) -> Any:
    # A pickled item is opaque to Dask, which would otherwise search tuples and strings for tasks.
    return function(pickle.loads(item))
