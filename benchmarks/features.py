"""Acoustic features compared with Praat and openSMILE, and the speed of the Explore page."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import opensmile
import pandas as pd
import parselmouth
from parselmouth.praat import call
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import redraw
from benchmarks.report import Figure
from benchmarks.timing import measure_interleaved
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.features.sets import SETS
from ser.features.tracks import Tracks
from training.data.corpora import get_ravdess_folds, read_corpora
from training.metrics import compute_unweighted_accuracy
from training.processes import map_in_processes

_CHILD_CLIP_COUNT = 400
_MAX_CHILD_AGE = 12
_LONG_CLIP_S = 600
_VOICE_QUALITY_TRACKS = {"jitter": "jitter_percent", "shimmer": "shimmer_percent", "HNR": "hnr_db"}


def run(shared: Path) -> Iterator[Figure]:
    clips = read_corpora(shared)
    emodb = clips[clips.corpus == "emodb"]
    children = clips[clips.age <= _MAX_CHILD_AGE]
    yield from compare_with_praat("EmoDB", emodb)
    yield from compare_with_praat("children", children.sample(_CHILD_CLIP_COUNT, random_state=0))
    yield from compare_with_opensmile(emodb, clips[clips.corpus == "ravdess"])
    yield from redraw.run()


def _load_waveform(path: str) -> Waveform:
    return decode(path).channels[0]


def _extract_paired_features(path: str) -> dict[str, np.ndarray]:
    """Return each feature of one clip as (Earmark, Praat) pairs, shape (n, 2). Praat uses its default settings."""
    waveform = _load_waveform(path)
    tracks = Tracks(waveform)
    praat_sound = parselmouth.Sound(waveform.astype(np.float64), SAMPLE_RATE)
    times_s = tracks.pitch.times_s
    pitch = praat_sound.to_pitch()
    frames = np.round((times_s - pitch.x1) / pitch.dx).astype(int)
    f0_hz = np.append(pitch.selected_array["frequency"], 0)[
        np.where(frames < 0, -1, frames).clip(max=len(pitch))
    ]
    voiced = tracks.voiced & (f0_hz > 0)
    pairs = {"pitch": (tracks["f0_hz"][voiced], f0_hz[voiced])}
    for ceiling_hz in (5500, 8000):
        earmark_hz = Tracks(waveform, ceiling_hz=ceiling_hz)["formant_hz"][voiced]
        formants = praat_sound.to_formant_burg(maximum_formant=ceiling_hz)
        for formant_number in (1, 2):
            praat_hz = [formants.get_value_at_time(formant_number, time_s) for time_s in times_s[voiced]]
            pairs[f"F{formant_number} {ceiling_hz}"] = earmark_hz[:, formant_number - 1], praat_hz
    pulses = call(praat_sound, "To PointProcess (periodic, cc)", 75, 600)
    limits = (0, 0, 0.0001, 0.02, 1.3)
    praat_values = (
        call(pulses, "Get jitter (local)", *limits),
        call([praat_sound, pulses], "Get shimmer (local)", *limits, 1.6),
        call(praat_sound.to_harmonicity_cc(), "Get mean", 0, 0),
    )
    statistics = SETS["compact"].statistics(tracks)
    for (name, track), value in zip(_VOICE_QUALITY_TRACKS.items(), praat_values, strict=True):
        pairs[name] = [statistics[f"{track}_mean"]], [value]
    return {name: np.column_stack(pair) for name, pair in pairs.items()}


def compare_with_praat(title: str, clips: pd.DataFrame) -> Iterator[Figure]:
    measured = map_in_processes(_extract_paired_features, clips.path.tolist(), title)

    def pool_pairs(name: str) -> np.ndarray:
        pairs = np.concatenate([clip[name] for clip in measured])
        return pairs[~np.isnan(pairs).any(axis=1)].T

    def compute_relative_error(name: str) -> np.ndarray:
        return np.abs(np.divide(*pool_pairs(name)) - 1)

    yield Figure(
        f"{title}: pitch within 20 % of Praat's",
        100 * (compute_relative_error("pitch") <= 0.2).mean(),
        "%",
        floor=97,
    )
    for ceiling_hz in (5500, 8000):
        for formant in ("F1", "F2"):
            median = 100 * np.median(compute_relative_error(f"{formant} {ceiling_hz}"))
            name = f"  median {formant} error, with a ceiling of {ceiling_hz} Hz"
            yield Figure(name, median, "%", floor=5, lower_is_better=True)
    for name in _VOICE_QUALITY_TRACKS:
        yield Figure(f"  {name}: correlation across clips", np.corrcoef(pool_pairs(name))[0, 1], floor=0.9)


def _compute_svm_accuracy(features: np.ndarray, emotions: pd.Series, folds: pd.Series) -> float:
    """Return the UA of scikit-learn's default SVM, so that no setting is tuned for either feature set."""
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC(class_weight="balanced"))
    predictions = cross_val_predict(model, features, emotions, groups=folds, cv=LeaveOneGroupOut())
    return compute_unweighted_accuracy(emotions, predictions)


def _time_extractor(
    extractor: Callable[[Waveform], np.ndarray], waveform: Waveform
) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    values = extractor(waveform)
    return np.ravel(values), time.perf_counter() - start


def compare_with_opensmile(emodb: pd.DataFrame, ravdess: pd.DataFrame) -> Iterator[Figure]:
    extractors = (
        SETS["compact"],
        partial(opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02), sampling_rate=SAMPLE_RATE),
    )
    corpora = ("EmoDB", emodb, emodb.speaker, 65.3), ("RAVDESS", ravdess, get_ravdess_folds(ravdess), 46.7)
    for title, clips, folds, published in corpora:
        timed = [
            [_time_extractor(extractor, waveform) for extractor in extractors]
            for waveform in map(_load_waveform, clips.path)
        ]
        times = [[elapsed_s for _, elapsed_s in clip] for clip in timed]
        features = zip(*([values for values, _ in clip] for clip in timed), strict=True)
        earmark_s, peer_s = np.mean(times[1:], axis=0)
        peer = f"{1000 * peer_s:.0f} ms to our {1000 * earmark_s:.0f}"
        yield Figure(f"{title}: `compact` beside eGeMAPSv02, faster by", peer_s / earmark_s, "×", peer, 1, 3)
        earmark_ua, peer_ua = (
            _compute_svm_accuracy(np.array(rows), clips.emotion, folds) for rows in features
        )
        yield Figure(
            "  UA of an SVM on unseen speakers", earmark_ua, "%", peer_ua, floor=max(peer_ua, published)
        )
    long_waveform = np.concatenate([_load_waveform(path) for path in emodb.path[:220]])[
        : _LONG_CLIP_S * SAMPLE_RATE
    ]
    functions = (
        partial(extractor, excerpt)
        for excerpt in (long_waveform[: _LONG_CLIP_S * SAMPLE_RATE // 10], long_waveform)
        for extractor in extractors
    )
    minute_s, _, earmark_s, peer_s = measure_interleaved(*functions, rounds=1)
    yield Figure("a 10-minute clip: faster by", peer_s / earmark_s, "×", floor=1, target=3)
    yield Figure(
        "  its time over a 1-minute clip's", earmark_s / minute_s, "×", floor=13, lower_is_better=True
    )
