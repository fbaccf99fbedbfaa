"""Finds emotion events: sustained shifts into fright or elation, the states that scammers induce in their victims."""

from collections.abc import Sequence

import numpy as np

from ser.analysis.results import EmotionEvent
from ser.analysis.verdicts import round_float
from ser.array_types import Embedding
from ser.audio.speech import find_runs
from ser.audio.speech_windows import SpeechWindow
from ser.models.emotion_head import EmotionHead
from ser.models.thresholds import DecisionThresholds

EMOTION_BY_STATE = {"fright": "fearful", "elation": "happy"}
_REFERENCE_S = 8.0
_MAX_GAP_S = 30.0


def find_emotion_events(
    head: EmotionHead,
    thresholds: DecisionThresholds,
    windows: Sequence[SpeechWindow],
    embeddings: Embedding,
    baseline: Embedding | None = None,
) -> tuple[EmotionEvent, ...]:
    """Return the sustained shifts away from the first 8 s of this speaker's speech, in order of time.

    Every window of an event has the event's emotion as its label, given the same `baseline` as the timeline.
    """
    durations_s = np.array([window.speech_s for window in windows], np.float32)
    is_reference = np.cumsum(durations_s) - durations_s < _REFERENCE_S
    if is_reference.all():
        return ()
    probabilities = head.predict_probabilities(embeddings, baseline).clip(1e-6, 1 - 1e-6)
    labels = np.array(head.classes)[probabilities.argmax(axis=1)]
    events = []
    for state, emotion in EMOTION_BY_STATE.items():
        probability = probabilities[:, head.classes.index(emotion)]
        log_odds = np.log(probability / (1 - probability))
        rise = log_odds - np.average(log_odds[is_reference], weights=durations_s[is_reference])
        # From a probability near 0, the log-odds rise steeply whenever the head is merely uncertain.
        for start, end in find_runs(
            ~is_reference & (labels == emotion) & (rise > thresholds.event_min_window_rise)
        ):
            gap_indices = [
                index
                for index in range(start + 1, end)
                if windows[index].start_s - windows[index - 1].end_s > _MAX_GAP_S
            ]
            for indices in np.split(np.arange(start, end), np.array(gap_indices, int) - start):
                weights = durations_s[indices]
                if weights.sum() < thresholds.event_min_speech_s:
                    continue
                if np.average(rise[indices], weights=weights) >= thresholds.event_min_mean_rise:
                    events.append(
                        EmotionEvent(
                            round_float(windows[indices[0]].start_s, 2),
                            round_float(windows[indices[-1]].end_s, 2),
                            state,
                        )
                    )
    return tuple(sorted(events, key=lambda event: event.start_s))
