"""Emotion events must agree with the timeline's windows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ser
from harness.voices import load_example_waveform
from ser import examples
from ser.analysis import analyze_recording, call_summary
from ser.analysis.emotion_events import EMOTION_BY_STATE, find_emotion_events
from ser.analysis.results import EmotionEvent, Segment
from ser.audio.decode import Recording
from ser.audio.spans import Span, intersect_spans
from ser.audio.speech_windows import SpeechWindow
from ser.models.emotion_head import EMOTIONS
from ser.models.pretrained import load_pretrained_bundle
from ser.models.thresholds import DecisionThresholds

NEUTRAL = {"neutral": 0.8, "sad": 0.1}
FEARFUL = {"fearful": 0.6, "sad": 0.2}
# The odds of fear are 30 times those in NEUTRAL, but fear ranks third.
AMBIGUOUS = {"neutral": 0.28, "sad": 0.27, "fearful": 0.25}


class IdentityHead:
    """Treats each embedding as the class probabilities."""

    classes = EMOTIONS

    def predict_probabilities(self, embeddings, baseline=None):
        return embeddings


def find_events(rows):
    """Run `find_emotion_events` on one 3 s window for each mapping of emotions to unnormalized probabilities."""
    probabilities = np.array([[row.get(emotion, 0.01) for emotion in EMOTIONS] for row in rows])
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    windows = [SpeechWindow(0, np.zeros(1), (Span(3 * index, 3 * index + 3),)) for index in range(len(rows))]
    return find_emotion_events(IdentityHead(), DecisionThresholds(), windows, probabilities)


def test_find_emotion_events_ignores_a_rise_in_windows_labelled_neutral():
    assert find_events([NEUTRAL] * 3 + [AMBIGUOUS] * 3) == ()


def test_find_emotion_events_covers_only_the_windows_labelled_fearful():
    assert find_events([NEUTRAL] * 3 + [AMBIGUOUS, FEARFUL, FEARFUL, AMBIGUOUS]) == (
        EmotionEvent(12, 18, "fright"),
    )


@given(st.lists(st.dictionaries(st.sampled_from(EMOTIONS[:5]), st.floats(0.1, 1), min_size=1), max_size=12))
def test_find_emotion_events_never_covers_a_window_of_another_emotion(rows):
    rows = [NEUTRAL] * 3 + rows
    for event in find_events(rows):
        for row in rows[round(event.start_s / 3) : round(event.end_s / 3)]:
            assert row.get(EMOTION_BY_STATE[event.state]) == max(row.values())


@pytest.mark.slow
def test_events_use_the_same_baseline_as_the_timeline():
    neutral = load_example_waveform()
    happy = load_example_waveform(examples.HAPPY)
    recording = Recording("call", (np.concatenate([neutral] * 4 + [happy] * 2),))
    # With this rule, any baseline makes every window neutral.
    emotion = load_pretrained_bundle().heads.emotion
    rule = replace(emotion.baseline, neutral_gain=100)
    pretrained = load_pretrained_bundle()
    heads = replace(pretrained.heads, emotion=replace(emotion, baseline=rule))
    bundle = replace(pretrained, heads=heads)
    [absolute] = analyze_recording(recording, bundle, speakers=1)
    assert [event.state for event in absolute.moments] == ["elation"]
    baseline = ser.baseline(examples.get_example_path(examples.LONG))
    [relative] = analyze_recording(recording, bundle, speakers=1, baseline=baseline)
    assert {window.emotion for window in relative.timeline} == {"neutral"}
    assert relative.moments == ()


@pytest.fixture(scope="module")
def analysis():
    return ser.analyze(examples.get_example_path(examples.NATURAL))[0]


@given(
    st.lists(
        st.tuples(st.sampled_from(["angry", "neutral"]), st.sampled_from(["clear", "leans", "unsure"])),
        min_size=5,
    )
)
def test_summary_event_never_covers_a_window_that_leans_to_another_emotion(analysis, labels):
    timeline = tuple(
        Segment(3 * index, 3 * index + 3, emotion, grade == "clear", 0, 0, 0, grade)
        for index, (emotion, grade) in enumerate(labels)
    )
    neutral = [window for window in timeline if window.emotion == "neutral" and window.grade != "unsure"]
    voice = replace(analysis, timeline=timeline, turns=(Span(0, 3 * len(labels)),))
    for event in call_summary.summarize_call([voice], ["Jo"]):
        assert not intersect_spans(neutral, event.span)
