"""Spoof and pitch shift verdicts from heads that were trained without a clip's speaker or generator."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ser.analysis.encoding import build_encoded_voice
from ser.analysis.windows import NO_BLOCK_EMBEDDINGS, EncodedWindow, filter_speech_windows
from ser.audio.spans import Span
from ser.audio.speech_windows import MIN_SPEECH_S, SpeechWindow
from ser.models.bundle import ModelBundle
from ser.models.detector import Detector
from ser.models.pretrained import load_pretrained_bundle
from training.cache import cached
from training.data import detection
from training.data.clips import Clips
from training.data.corpora import FOLD_COUNT
from training.recipes import detector, speech

NO_SPEECH = "no speech"


def classify_clips(bundle: ModelBundle, clips: Clips) -> pd.DataFrame:
    """Return `clips.table` with the `spoof` and `disguise` verdicts, their scores and an `accused` flag."""
    rows = []
    for embedding, speech_s in zip(clips.embeddings, clips.table.speech_s, strict=True):
        window = EncodedWindow(
            SpeechWindow(0, np.zeros(0, np.float32), (Span(0, speech_s),)), embedding, NO_BLOCK_EMBEDDINGS
        )
        if speech_s >= MIN_SPEECH_S and filter_speech_windows([window], bundle):
            result = build_encoded_voice([window], bundle)
            log_odds = (
                result.detector_scores.synthetic[0],
                result.detector_scores.replay[0],
                result.detector_scores.shifted[0],
            )
            verdicts = result.spoof.verdict, result.disguise.verdict
            rows.append(
                (*verdicts, *log_odds, result.detector_scores.semitones[0], "; ".join(result.conditions))
            )
        else:
            rows.append((NO_SPEECH, NO_SPEECH, *[np.nan] * 4, ""))
    names = [
        "spoof",
        "disguise",
        "synthetic_log_odds",
        "replay_log_odds",
        "shifted_log_odds",
        "estimate",
        "conditions",
    ]
    table = clips.table.join(pd.DataFrame(rows, columns=names))
    return table.assign(accused=table.spoof.isin(["synthetic", "replayed"]) | (table.disguise == "shifted"))


def fit_held_out_detector(clips: Clips, fold: int) -> Detector:
    """Return a detector trained without `fold`, with thresholds from the other folds' held-out scores."""
    scores = detector.score_held_out(clips)
    return detector.build_head(detector.fit(clips, fold), scores[scores.fold != fold])


def fit_held_out_bundle(clips: Clips, speech_clips: Clips, fold: int) -> ModelBundle:
    """Return a bundle whose speech head and detector were trained without `fold`."""
    pretrained = load_pretrained_bundle()
    heads = replace(
        pretrained.heads, speech=speech.fit(speech_clips, fold), detector=fit_held_out_detector(clips, fold)
    )
    return replace(pretrained, heads=heads)


@cached
def compute_held_out_verdicts(shared: Path) -> pd.DataFrame:
    clips = detection.load_training_clips(shared)
    speech_clips = speech.load_training_clips(shared)
    return pd.concat(
        classify_clips(
            fit_held_out_bundle(clips, speech_clips, fold),
            clips[detection.select_test_rows(clips.table, fold)],
        )
        for fold in range(FOLD_COUNT)
    ).reset_index(drop=True)


def compute_percentage(mask: pd.Series) -> float:
    return 100 * float(mask.mean())
