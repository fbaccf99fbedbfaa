"""Runs work in parallel on this machine's cores or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from threading import Event

from ser.runtime.blas import limit_blas_threads
from ser.runtime.priority import get_job_priority

CORE_COUNT = os.process_cpu_count() or 1
# Enough items are in flight for each worker that one slow item at the head of the queue leaves no worker idle.
_PREFETCH_PER_WORKER = 3
_is_single_core = ContextVar("one_core", default=False)
# Lets a nested `parallel_map`, such as one over an hour's windows, stop soon after Ctrl+C.
_cancel_events: ContextVar[tuple[Event, ...]] = ContextVar("cancel_events", default=())


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, scheduler: str | None = None
) -> Iterator[Result]:
    """Compute `map(function, items)` on every core, or on the Dask cluster at the address `scheduler`.

    `items` is consumed in the calling thread, a few ahead of the results. For a cluster, `function` and the items
    must be picklable, and `function` must be idempotent. Locally it runs in threads: the encoder, FFmpeg and
    NumPy release the GIL, and threads share one copy of the models.
    """
    if scheduler:
        from ser.runtime.cluster import connect_to_cluster

        with connect_to_cluster(scheduler, partial(_call_on_one_core, function)) as cluster:
            yield from _iter_results(map(cluster.submit, items), cluster.thread_count)
        return
    items = iter(items)
    first_items = list(islice(items, 2))
    if len(first_items) < 2:
        yield from map(limit_blas_threads()(function), first_items)
        return
    priority = get_job_priority()

    def call_in_worker(item: Item) -> Result:
        with priority.adopt_thread():
            return _call_on_one_core(function, item)

    cancel_event = Event()
    executor = ThreadPoolExecutor(
        CORE_COUNT,
        "parallel_map",
        initializer=_cancel_events.set,
        initargs=((*_cancel_events.get(), cancel_event),),
    )
    try:
        result_getters = (executor.submit(call_in_worker, item).result for item in chain(first_items, items))
        for result in _iter_results(result_getters, CORE_COUNT):
            raise_if_cancelled()
            yield result
    finally:
        cancel_event.set()
        executor.shutdown(cancel_futures=True)


def raise_if_cancelled() -> None:
    """Raise `CancelledError` if this thread works for a `parallel_map`, at any depth, whose caller has stopped."""
    if any(event.is_set() for event in _cancel_events.get()):
        raise CancelledError


@contextmanager
def limit_to_one_core() -> Iterator[None]:
    """Restrict the encoder to the current thread inside the block, because the other cores are busy."""
    token = _is_single_core.set(True)
    try:
        yield
    finally:
        _is_single_core.reset(token)


def has_all_cores() -> bool:
    return not _is_single_core.get()


def _call_on_one_core[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    with limit_to_one_core(), limit_blas_threads():
        return function(item)


def _iter_results[Result](
    result_getters: Iterator[Callable[[], Result]], worker_count: int
) -> Iterator[Result]:
    pending = deque(islice(result_getters, _PREFETCH_PER_WORKER * worker_count))
    while pending:
        result = pending.popleft()()
        pending.extend(islice(result_getters, 1))
        yield result
