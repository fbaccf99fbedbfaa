"""Polling for a state that another thread or process brings about."""

import time
from collections.abc import Callable


def wait_until[T](
    condition: Callable[[], T],
    *,
    timeout_s: float = 30,
    interval_s: float = 0.02,
    describe_failure: Callable[[], str] = str,
) -> T:
    """Call `condition` every `interval_s` seconds, and return its first true result.

    Raises `TimeoutError` after `timeout_s` seconds. Its message ends with the result of `describe_failure`,
    such as a server's log.
    """
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() >= deadline:
            raise TimeoutError(f"condition was {result!r} after {timeout_s} s. {describe_failure()}".strip())
        time.sleep(interval_s)
    return result
