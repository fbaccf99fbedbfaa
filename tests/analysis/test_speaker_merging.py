from dataclasses import replace

import pytest

from harness.voices import load_example_waveform
from ser import examples
from ser.analysis.encoding import encode_voices
from ser.analysis.speaker_merging import merge_same_speakers
from ser.audio.decode import Recording
from ser.models.pretrained import load_pretrained_bundle


def encode_example_windows(title):
    [voice] = encode_voices(Recording(title, (load_example_waveform(title),)), load_pretrained_bundle())
    return voice.encoded_windows


@pytest.mark.parametrize(
    ("other_title", "min_session_similarity", "expected_count"),
    [(examples.NATURAL, -1, 1), (examples.NATURAL, 1, 2), (examples.ANGRY, -1, 2)],
)
def test_merge_same_speakers_requires_the_same_voice_and_session(
    other_title, min_session_similarity, expected_count
):
    bundle = load_pretrained_bundle()
    thresholds = replace(bundle.thresholds, merge_min_session_similarity=min_session_similarity)
    groups = [encode_example_windows(title) for title in (examples.LONG, other_title)]
    merged = merge_same_speakers(groups, replace(bundle, thresholds=thresholds))
    assert len(merged) == expected_count
    assert sum(map(len, merged)) == sum(map(len, groups))
