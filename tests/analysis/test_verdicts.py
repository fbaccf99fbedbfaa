"""The rules from scores to verdicts, tested on heads that copy their scores from the embedding's columns."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ser.analysis.attack_verdicts import classify_attacks, classify_disguise, classify_spoof
from ser.analysis.emotion_events import find_emotion_events
from ser.analysis.results import EmotionEvent
from ser.analysis.verdicts import classify_emotion
from ser.analysis.wording import format_emotion
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.models.detector import CALIBRATION_TERMS, DetectorScores
from ser.models.emotion_head import EMOTIONS, BaselineRule, EmotionHead, Grade
from ser.models.scorers import Linear, Standardizer
from ser.models.thresholds import DecisionThresholds

THRESHOLDS = DecisionThresholds()
UNIT_WEIGHT = np.ones(1, np.float32)


def make_column_selector(*columns):
    count = len(columns)
    return Linear(
        Standardizer(np.array(columns), np.zeros(count), np.ones(count)), np.eye(count), np.zeros(count)
    )


# Columns 0 to 7 are the logits, and arousal falls as the neutral logit rises.
EMOTION_HEAD = EmotionHead(
    EMOTIONS,
    make_column_selector(*range(8)),
    replace(make_column_selector(0), weights=-np.eye(1) / 4, bias=np.full(1, 0.5)),
    (
        Grade("clear", np.array([0.7, 0.7, 0.9, *[0.7] * 5]), 0.8),
        Grade("leans", np.full(8, 0.4), 0.6),
        Grade("unsure", np.zeros(8), 0.3),
    ),
    BaselineRule(2 * np.eye(8)[0], offset_weight=0.5, scale=1, neutral_gain=1, distance_penalty=1),
)


def make_scores(synthetic=-3, replay=-3, shifted=-3, semitones=-5):
    return DetectorScores(synthetic, replay, shifted, semitones, np.zeros(len(CALIBRATION_TERMS)))


def classify_scores(detector_scores, conditions=(), speech_s=3):
    disguise = classify_disguise(detector_scores, conditions, THRESHOLDS, speech_s=speech_s)
    return classify_spoof(detector_scores, disguise, conditions, THRESHOLDS, speech_s=speech_s), disguise


@pytest.mark.parametrize(
    ("detector_scores", "expected"),
    [
        (make_scores(), ("natural", "none")),
        (make_scores(synthetic=3), ("synthetic", "none")),
        (make_scores(synthetic=3, replay=3), ("synthetic", "none")),
        (make_scores(synthetic=0, replay=3), ("replayed", "none")),
        (make_scores(synthetic=0), ("unsure", "none")),
        (make_scores(replay=0), ("unsure", "none")),
        (make_scores(shifted=0), ("natural", "unsure")),
        (make_scores(synthetic=3, shifted=3), ("unsure", "shifted")),
    ],
)
def test_attack_verdicts_follow_both_thresholds_and_unsure_has_a_reason(detector_scores, expected):
    spoof, disguise = classify_scores(detector_scores)
    assert (spoof.verdict, disguise.verdict) == expected
    assert [bool(spoof.reason), bool(disguise.reason)] == [verdict == "unsure" for verdict in expected]
    assert disguise.semitones == (-5 if disguise.verdict == "shifted" else 0)


def test_classify_disguise_is_unsure_below_the_minimum_shift():
    assert classify_scores(make_scores(shifted=9, semitones=0.1))[1].verdict == "unsure"


def test_unsure_reason_names_the_lean_and_the_conditions():
    spoof, _ = classify_scores(make_scores(synthetic=1), conditions=("telephone band", "music"))
    assert spoof.reason == (
        "The score leans synthetic, but not enough for a verdict, "
        "given a telephone's narrow band and music behind the voice. More speech may settle it."
    )


@given(st.floats(-9, 9), st.floats(-9, 9), st.floats(-9, 9), st.floats(0.5, 600))
def test_unsure_reason_gives_the_lean_and_advises_only_more_speech(synthetic, replay, shifted, speech_s):
    spoof, disguise = classify_scores(make_scores(synthetic, replay, shifted), ("telephone band",), speech_s)
    if spoof.verdict == "unsure":
        assert spoof.reason.startswith(f"The score leans {'synthetic' if synthetic > 0 else 'natural'}")
    if disguise.verdict == "unsure":
        assert disguise.reason.startswith(f"The score leans towards {'a' if shifted > 0 else 'no'} shift")
    for reason in (spoof.reason, disguise.reason):
        assert "recording may settle" not in reason
        assert speech_s < 15 or "settle" not in reason


@pytest.mark.parametrize(
    ("log_odds", "window_count", "expected"),
    [
        (1.5, 1, "unsure"),
        (1.5, 4, "synthetic"),
        (-1.5, 1, "unsure"),
        (-1.5, 4, "natural"),
        (0.9, 999, "unsure"),
    ],
)
def test_classify_attacks_is_surer_with_more_speech_up_to_a_limit(log_odds, window_count, expected):
    windows = [
        SpeechWindow(0, UNIT_WEIGHT, (Span(4 * index, 4 * index + 3),)) for index in range(window_count)
    ]
    scores = DetectorScores(
        *(np.array([value] * window_count) for value in vars(make_scores(log_odds)).values())
    )
    spoof, _ = classify_attacks(windows, scores, (), THRESHOLDS)
    assert spoof.verdict == expected


def classify_logits(baseline=None, **logits):
    return classify_emotion(
        EMOTION_HEAD,
        THRESHOLDS,
        np.array([[logits.get(name, 0.0) for name in EMOTIONS]]),
        UNIT_WEIGHT,
        baseline,
    )


@pytest.mark.parametrize(
    ("logits", "headline", "expected_detail"),
    [
        ({"angry": 4}, "Angry", "A verdict this sure is right 80% of the time. The voice is agitated"),
        ({"sad": 4}, "Leans sad", "A verdict this sure is right 60%"),
        ({"neutral": 5}, "Neutral", "calm"),
        (
            {"angry": 4, "happy": 3.7, "neutral": 1},
            "Leans angry or happy",
            "A first guess this sure is right 60% of the time. The voice is animated",
        ),
        ({"angry": 2.5, "happy": 2.4, "sad": 1.5}, "Hard to tell", "best guesses are angry and happy"),
        (
            {"angry": 1},
            "Hard to tell",
            "is angry. A first guess this sure is right 30% of the time. The voice is agitated",
        ),
    ],
)
def test_format_emotion_gives_the_grade_and_the_arousal_level(logits, headline, expected_detail):
    emotion = classify_logits(**logits)
    sentence = format_emotion(emotion)
    assert sentence.headline == headline
    assert emotion.confident == (" " not in headline)
    assert expected_detail in sentence.detail


def test_classify_emotion_subtracts_the_baseline_offset():
    sad_baseline = np.array([2, 0, 3, 0, 0, 0, 0, 0.0])
    assert classify_logits(neutral=2, sad=3).label == "sad"
    assert classify_logits(sad_baseline, neutral=2, sad=3).label == "neutral"
    assert classify_logits(sad=4, angry=3.5).label == "sad"
    assert classify_logits(sad_baseline, sad=4, angry=3.5).label == "angry"


@given(arrays(float, (3, 8), elements=st.floats(0, 6)), st.booleans())
def test_classify_emotion_gives_a_grade_consistent_with_its_probabilities(embeddings, relative):
    emotion = classify_emotion(
        EMOTION_HEAD, THRESHOLDS, embeddings[:2], np.full(2, 0.5), embeddings[2] if relative else None
    )
    assert sum(emotion.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert emotion.probabilities[emotion.label] == max(emotion.probabilities.values())
    assert (emotion.grade == "unsure") == (emotion.probabilities[emotion.label] < 0.4)
    assert emotion.runner_up != emotion.label
    assert -1 <= emotion.arousal <= 1


def find_events(*emotions):
    """Return the events of a voice with one 2 s window for each of `emotions`, starting every 3 s."""
    windows = [
        SpeechWindow(0, UNIT_WEIGHT, (Span(3 * index, 3 * index + 2),)) for index in range(len(emotions))
    ]
    return find_emotion_events(
        EMOTION_HEAD, THRESHOLDS, windows, 4 * np.eye(8)[[EMOTIONS.index(name) for name in emotions]]
    )


def test_find_emotion_events_reports_sustained_shifts():
    events = find_events(*["neutral"] * 5, *["fearful"] * 3, "neutral", *["happy"] * 2)
    assert events == (EmotionEvent(15, 23, "fright"), EmotionEvent(27, 32, "elation"))


@pytest.mark.parametrize(
    "emotions",
    [
        pytest.param(["neutral"] * 5 + ["fearful", "neutral"], id="a short spike"),
        pytest.param(["fearful"] * 9, id="a constant emotion"),
        pytest.param(["neutral"] * 5 + ["angry"] * 4, id="other emotions"),
        pytest.param(["happy"], id="a single window"),
    ],
)
def test_find_emotion_events_ignores(emotions):
    assert find_events(*emotions) == ()
