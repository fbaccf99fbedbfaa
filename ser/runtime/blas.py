"""Limits BLAS to one thread while the encoder runs. Idle BLAS threads spin, which halves the encoder's speed."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_active_limit = ExitStack()
_holder_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread inside the block or the decorated function.

    The thread count is process-wide, so blocks that overlap in several threads share one limit. The last block to
    exit restores the host program's thread count.
    """
    global _holder_count
    with _lock:
        if _holder_count == 0:
            limiter = _get_controller().limit(limits=1, user_api="blas")
            # threadpoolctl lets only the thread that set a limit change it, and the last block may be in another.
            OpenBLASController.clear_controlling_thread()
            _active_limit.callback(OpenBLASController.clear_controlling_thread)
            _active_limit.callback(limiter.restore_original_limits)
        _holder_count += 1
    try:
        yield
    finally:
        with _lock:
            _holder_count -= 1
            if _holder_count == 0:
                _active_limit.close()


@cache
def _get_controller() -> ThreadpoolController:
    """Return the process's controller. Creating one scans every loaded library, which takes milliseconds."""
    # The controller finds only libraries that are already loaded.
    import_module("numpy")
    return ThreadpoolController()
