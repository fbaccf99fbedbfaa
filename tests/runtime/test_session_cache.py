import weakref

import numpy as np

from ser.audio.decode import Recording
from ser.runtime.session_cache import CacheEntry


def make_recording(megabytes):
    return Recording("call", (np.zeros(megabytes * 2**18, np.float32),))


def test_cache_evicts_least_recently_used_entry(monkeypatch):
    monkeypatch.setenv("EARMARK_OPEN_MB", "10")
    first, second = (CacheEntry("key", make_recording(4)) for _ in range(2))
    assert first.get("key")
    assert not first.get("another key")
    third = CacheEntry("key", make_recording(4))
    assert [bool(entry.get("key")) for entry in (first, second, third)] == [True, False, True]


def test_cache_keeps_oversized_entry_that_shares_memory_with_newest(monkeypatch):
    monkeypatch.setenv("EARMARK_OPEN_MB", "10")
    large = make_recording(20)
    whole = CacheEntry("key", large)
    part = CacheEntry("key", {"start": large.channels[0][:10]})
    assert whole.get("key")
    assert part.get("key")


def test_cache_releases_value_with_its_entry():
    entry = CacheEntry("key", make_recording(1))
    value_reference = weakref.ref(entry.get("key")[0])
    del entry
    assert value_reference() is None
