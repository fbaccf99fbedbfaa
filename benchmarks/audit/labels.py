"""How many planted wrong labels are among the top findings, beside Cleanlab on openSMILE's eGeMAPS."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import opensmile
from cleanlab.rank import get_label_quality_scores
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.report import Figure
from ser.audio.decode import SAMPLE_RATE, decode
from ser.learning.fitting import standardiser
from ser.models.bundle import ModelBundle
from ser.models.pretrained import load_pretrained_bundle
from ser.models.scorers import Linear
from ser.workflows.audit.findings import audit_measured_corpus
from ser.workflows.audit.measurements import MeasuredCorpus

_ERROR_RATE = 0.05
_TRIAL_COUNT = 50
_PEER_TRIAL_COUNT = 10
# Relative to the total variance of a row.
_HEAD_PENALTY = 1.5
# The peer's figure is that of the better model.
_PEER_MODELS = (
    LogisticRegression(C=0.1, max_iter=500),
    CalibratedClassifierCV(SVC(C=3), cv=3, ensemble=False),
)


def _extract_peer_features(paths: list[Path]) -> np.ndarray:
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)
    return np.concatenate([smile.process_signal(decode(path).channels[0], SAMPLE_RATE) for path in paths])


def fit_held_out_bundle(corpora: Sequence[MeasuredCorpus]) -> ModelBundle:
    """Return the pretrained bundle with emotion logits that are fitted to `corpora` alone.

    The pretrained head has learnt the true labels of the benchmark's corpora, which would flatter the audit.
    """
    bundle = load_pretrained_bundle()
    embeddings = np.concatenate([corpus.read_embeddings(corpus.encoded_indices) for corpus in corpora])
    emotions = [
        corpus.clips[index].labels["emotion"] for corpus in corpora for index in corpus.encoded_indices
    ]
    inputs = standardiser(embeddings, bundle.layout.get_columns("emotion"))
    targets = np.equal.outer(emotions, bundle.heads.emotion.classes).astype(np.float32)
    ridge = Ridge(_HEAD_PENALTY * len(inputs.columns)).fit(inputs(embeddings), targets)
    head = replace(bundle.heads.emotion, logits=Linear(inputs, ridge.coef_.T, ridge.intercept_))
    return replace(bundle, heads=replace(bundle.heads, emotion=head))


def _plant_errors(true_labels: np.ndarray, error_count: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    class_count = true_labels.max() + 1
    planted = rng.choice(len(true_labels), error_count, replace=False)
    labels = true_labels.copy()
    labels[planted] = (labels[planted] + rng.integers(1, class_count, error_count)) % class_count
    return labels


def _rank_with_cleanlab(model: BaseEstimator, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the row indices, with the likeliest wrong label first."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), model)
    probabilities = cross_val_predict(pipeline, features, labels, cv=folds, method="predict_proba")
    return np.asarray(get_label_quality_scores(labels, probabilities).argsort())


def measure_planted_errors(directory: Path, corpus: MeasuredCorpus, bundle: ModelBundle) -> Iterator[Figure]:
    """Give 5 % of the clips another of the corpus's emotions. Findings of every kind take a rank."""
    names = np.array([clip.name for clip in corpus.clips])
    classes, true_labels = np.unique([clip.labels["emotion"] for clip in corpus.clips], return_inverse=True)
    error_count = round(_ERROR_RATE * len(names))
    trials = [_plant_errors(true_labels, error_count, seed) for seed in range(_TRIAL_COUNT)]

    def compute_audit_recall(labels: np.ndarray) -> float:
        clips = [
            replace(clip, labels=clip.labels | {"emotion": str(emotion)})
            for clip, emotion in zip(corpus.clips, classes[labels], strict=True)
        ]
        findings = audit_measured_corpus(replace(corpus, clips=clips), ["emotion"], bundle)
        top_names = [finding.files[0] for finding in findings[: 2 * error_count] if finding.kind == "label"]
        return 100 * float(np.isin(names[labels != true_labels], top_names).mean())

    def compute_peer_recall(model: BaseEstimator, labels: np.ndarray) -> float:
        top_rows = _rank_with_cleanlab(model, peer_features, labels)[: 2 * error_count]
        return 100 * float((labels != true_labels)[top_rows].sum() / error_count)

    peer_features = _extract_peer_features([directory / name for name in names])
    peer_recalls = [
        fmean(compute_peer_recall(model, labels) for labels in trials[:_PEER_TRIAL_COUNT])
        for model in _PEER_MODELS
    ]
    yield Figure(
        f"{corpus.name}: of {error_count} planted labels, in the top {2 * error_count} findings",
        fmean(map(compute_audit_recall, trials)),
        "%",
        peer=max(peer_recalls),
        floor=max(80, *peer_recalls),
        target=95,
    )
    clean_audit = audit_measured_corpus(corpus, ["emotion"], bundle)
    for title, scores in {
        "label findings": [finding.score for finding in clean_audit if finding.kind == "label"],
        "no_speech findings": [finding.score for finding in clean_audit if finding.kind == "no_speech"],
    }.items():
        yield Figure(
            f"{corpus.name} as published, {len(names):,} clips: {title} above 0.5, of {len(scores)}",
            sum(score > 0.5 for score in scores),
        )
