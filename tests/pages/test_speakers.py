from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages.components.analysis.speaker_edits import _find_speaker_index, disambiguate_names
from ser.audio.spans import Span


def build_analyses(*turn_starts):
    return [
        SimpleNamespace(speaker=index, channel=0, turns=[Span(start, start + 1) for start in starts])
        for index, starts in enumerate(turn_starts)
    ]


@pytest.mark.parametrize(("previous_index", "expected_index"), [(0, 0), (1, 0), (2, 1)])
def test_find_speaker_index_follows_the_voice_through_a_merge(previous_index, expected_index):
    before = build_analyses([0], [1], [2])
    after = build_analyses([0, 1], [2])
    assert _find_speaker_index(after, before, previous_index) == expected_index


@given(st.lists(st.sampled_from(["Ann", "Bob", "Ann (speaker 2)", "Speaker 1"]), max_size=8))
def test_disambiguate_names_returns_one_unique_label_per_speaker(names):
    assert len(set(disambiguate_names(names))) == len(names)
