"""Caches visitors' values between page runs, under one memory limit for the whole server."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any
from weakref import ref

import numpy as np

from ser.runtime.quotas import MB
from ser.runtime.settings import read_settings

_lock = threading.Lock()
# Each entry's buffer sizes, least recently used first. A value lives only as long as its session holds the entry.
_entries: OrderedDict[ref[CacheEntry], dict[int, int]] = OrderedDict()


class CacheEntry:
    """A `value` cached under `key`. The least recently used entries are evicted first, and the newest never."""

    def __init__(self, key: Hashable, value: Any) -> None:
        self._item: tuple[Hashable, Any] | None = key, value
        buffer_sizes = _find_buffer_sizes(value)
        capacity = read_settings().open_mb * MB
        with _lock:
            for dead_reference in [reference for reference in _entries if reference() is None]:
                del _entries[dead_reference]
            _entries[ref(self)] = buffer_sizes
            while len(_entries) > 1 and _compute_total_size() > capacity:
                # Evicting an entry that shares all its buffers with the newest would free nothing.
                evictable = (
                    reference for reference, sizes in _entries.items() if sizes.keys() - buffer_sizes.keys()
                )
                oldest_reference = next(evictable, None)
                if oldest_reference is None:
                    break
                del _entries[oldest_reference]
                if evicted_entry := oldest_reference():
                    evicted_entry._item = None

    def get(self, key: Hashable) -> tuple[Any] | None:
        """Return `(value,)`, or None if the entry was evicted or has a different key."""
        with _lock:
            if self._item is None or self._item[0] != key:
                return None
            _entries.move_to_end(ref(self))
            return self._item[1:]


def _compute_total_size() -> int:
    """Return the total size in bytes of the cached buffers, counting a shared buffer once."""
    unique_sizes = {buffer_id: size for sizes in _entries.values() for buffer_id, size in sizes.items()}
    return sum(unique_sizes.values())


def _find_buffer_sizes(value: Any) -> dict[int, int]:
    """Return the size in bytes of each array or bytes object that `value` references, keyed by its id."""
    sizes = {}
    visited_ids = set()
    stack = [value]
    while stack:
        item = stack.pop()
        if id(item) in visited_ids:
            continue
        visited_ids.add(id(item))
        if isinstance(item, np.ndarray) and isinstance(item.base, np.ndarray):
            stack.append(item.base)
        elif isinstance(item, np.ndarray | bytes):
            sizes[id(item)] = item.nbytes if isinstance(item, np.ndarray) else len(item)
        elif isinstance(item, dict | list | tuple):
            stack += item.values() if isinstance(item, dict) else item
        elif type(item).__module__.startswith(("ser.", "pages.")):
            stack += getattr(item, "__dict__", {}).values()
    return sizes
