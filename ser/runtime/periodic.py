"""Repeats a task in a background thread."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ser.errors import EarmarkError


@contextmanager
def run_periodically(task: Callable[[], None], interval_s: float) -> Iterator[None]:
    """Run `task` at once and then every `interval_s`, until the block ends. An `EarmarkError` is logged."""
    stopped = threading.Event()

    def run_until_stopped() -> None:
        while not stopped.is_set():
            try:
                task()
            except EarmarkError as error:
                logging.getLogger(__name__).warning("%s failed, and will run again: %s", task.__name__, error)
            stopped.wait(interval_s)

    threading.Thread(target=run_until_stopped, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
