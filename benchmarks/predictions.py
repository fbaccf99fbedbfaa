"""Emotion verdicts from heads that were fitted without the test clips."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ser.analysis.verdicts import classify_emotion
from ser.array_types import Float32Array
from ser.models.emotion_head import EmotionHead
from ser.models.thresholds import DecisionThresholds
from training.data.clips import Clips
from training.metrics import compute_unweighted_accuracy
from training.recipes import emotion

FOUR_EMOTIONS = ["angry", "happy", "neutral", "sad"]


def fit_head_without(clips: Clips, corpus: str) -> EmotionHead:
    """Fit the pretrained head's recipe on `clips` without `corpus`."""
    return emotion.fit(clips[clips.table.corpus != corpus])


def predict(head: EmotionHead, clips: Clips, baselines: Sequence[Float32Array | None] = ()) -> pd.DataFrame:
    """Return `clips.table` with each clip's verdict, its arousal as `score`, and each class's probability.

    A clip without speech gets no verdict, so it always counts as an error.
    """
    rows = []
    for embedding, has_speech, baseline in zip(
        clips.embeddings, clips.has_speech, baselines or [None] * len(clips), strict=True
    ):
        result = classify_emotion(head, DecisionThresholds(), embedding[None], np.ones(1), baseline)
        numeric_columns = result.probabilities | {
            "probability": result.probabilities[result.label],
            "score": result.arousal,
        }
        text_columns = {
            name: getattr(result, name) for name in ("label", "grade", "runner_up", "arousal_level")
        }
        if not has_speech:
            numeric_columns = dict.fromkeys(numeric_columns, 0.0)
            text_columns = dict.fromkeys(text_columns, "")
        rows.append(numeric_columns | text_columns | {"reliability": result.reliability})
    return clips.table.join(pd.DataFrame(rows))


def compute_ua(rows: pd.DataFrame, classes: list[str] | None = None) -> float:
    """Return the unweighted accuracy in percent.

    If `classes` is set, both the rows and the predictions are restricted to those classes.
    """
    if classes is None:
        return compute_unweighted_accuracy(rows.emotion, rows.label)
    rows = rows[rows.emotion.isin(classes)]
    return compute_unweighted_accuracy(rows.emotion, rows[classes].idxmax(axis=1).where(rows.label != "", ""))
