import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.voices import make_noise, make_silence
from ser.audio.effects import apply_codec
from ser.features import duplicates
from ser.features.duplicates import compute_packed_fingerprint, find_duplicate_groups


def find_groups(*waveforms):
    fingerprints = [
        None if waveform is None else compute_packed_fingerprint(waveform) for waveform in waveforms
    ]
    return [group.indices for group in find_duplicate_groups(fingerprints)]


@settings(max_examples=10)
@given(st.integers(0, 9), st.integers(0, 8000), st.integers(1, 8000), st.floats(0.01, 1))
def test_find_duplicate_groups_joins_trimmed_quieter_copy(woman, number, start, end, gain):
    assert find_groups(gain * woman(number)[start:-end], woman(10), None, woman(number)) == [(0, 3)]


def test_find_duplicate_groups_joins_all_copies_in_one_group(woman):
    copies = [
        apply_codec(woman(0), "mp3", bit_rate=24_000),
        *(woman(0)[100 * index :] for index in range(20)),
    ]
    assert find_groups(*copies, woman(1)) == [tuple(range(21))]


def test_find_duplicate_groups_ignores_shared_introduction(woman):
    clips = [np.concatenate([woman(0)[:24_000], woman(number)]) for number in (1, 2)]
    assert find_groups(*clips) == []


def test_find_duplicate_groups_ignores_short_overlap_of_consecutive_spans(woman):
    recording = np.concatenate([woman(0), woman(1), woman(2)])
    assert find_groups(recording[:80_000], recording[56_000:136_000]) == []


@pytest.mark.parametrize(("waveform", "expected"), [(make_noise(0.3), [(0, 1)]), (make_silence(1), [])])
def test_find_duplicate_groups_joins_equal_clips_without_hashes_unless_silent(waveform, expected):
    assert find_groups(waveform, waveform) == expected


def test_find_duplicate_groups_compares_each_clip_with_a_bounded_number(woman, monkeypatch):
    calls = []
    monkeypatch.setattr(duplicates, "_compute_similarity", lambda *_: calls.append(1) or 0)
    find_groups(*(woman(0)[256 * index :] for index in range(30)))
    assert 30 <= len(calls) <= 30 * 4
