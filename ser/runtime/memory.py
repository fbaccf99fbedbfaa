"""Translates each library's out-of-memory error into `OutOfMemoryError`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ser.errors import EarmarkError, OutOfMemoryError

# ONNX Runtime and the threading module have no exception class for it, so their messages are matched.
_ALLOCATION_FAILURE_PATTERN = re.compile(
    r"bad_alloc|bad allocation|Failed to allocate memory|Cannot allocate memory|can't start new thread"
)


@contextmanager
def translate_memory_errors(name: str | None = None) -> Iterator[None]:
    """Raise `OutOfMemoryError` for a failed allocation in the block. The message names the file `name`, if any."""
    try:
        yield
    except Exception as error:
        if not (_is_allocation_failure(error) or (name and isinstance(error, OutOfMemoryError))):
            raise
        raise OutOfMemoryError(
            f"There is not enough memory for {name or 'this'}. "
            "Close other programs or use a shorter recording, and try again."
        ) from error


def _is_allocation_failure(error: Exception) -> bool:
    if isinstance(error, EarmarkError):
        return False
    return isinstance(error, MemoryError) or bool(_ALLOCATION_FAILURE_PATTERN.search(str(error)))
