"""The emotion head: one ridge regression on the encoder's means, calibrated on held-out corpora."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ser.array_types import Float32Array
from ser.learning.fitting import (
    compute_balanced_weights,
    compute_principal_axes,
    fit_logit_scale,
    fit_ridge,
    fit_ridge_with_intercept,
    standardiser,
    whiten_axes,
)
from ser.models.emotion_head import EMOTIONS, VALENCE_AROUSAL, EmotionHead
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Linear
from training.cache import cached
from training.data.clips import Clips, load_clips
from training.data.corpora import AROUSAL_CORPUS, EMOTION_CORPORA
from training.recipes.emotion_calibration import (
    IMPOSSIBLE_LOGIT,
    HeldOutLogits,
    fit_baseline_rule,
    fit_grades,
)

_SETS = ("acted", "acted-anywhere", "talk", "talk-anywhere", "voices")
# Conversations contain laughter and complaints, so only these speakers are reliably neutral.
READ_SPEECH_CORPORA = ("common_voice", "hyke", "librispeech", "speechocean762")
_COMPONENT_COUNT = 1000
_AXIS_COUNT = 600
# Without it, the axes of most variance would decide alone, and those differ most between corpora.
_WHITENING = 0.5
# For features whose variances sum to 1, and sample weights that sum to 1.
_RIDGE_PENALTY = 0.012
_AROUSAL_PENALTY = 0.001
# Unacted speech's proportion of the weight. It provides neutral examples from outside a studio. More would make the
# head classify unfamiliar speech as neutral, including unseen speakers' anger.
_UNACTED_WEIGHT = 0.024
_LOGIT_SCALES = (1.0, 100.0)
# The grades' thresholds fit the few corpora that they are calibrated on. In nested cross-validation, the top grade's
# precision on another corpus is lower by this much.
_TOP_GRADE_OPTIMISM = 0.05
_AROUSAL_LEVELS = {"low": -0.6, "middle": -0.2, "high": 0.7}
# These four differ in arousal whoever acts them. The others can be acted quietly or loudly.
_FIXED_AROUSAL_EMOTIONS = ("neutral", "happy", "sad", "angry")
_VARIABLE_AROUSAL_WEIGHT = 0.3
_NEUTRAL_INDEX = EMOTIONS.index("neutral")
# Neutral speech is commoner in use than in a corpus. Scores are on the scale of probabilities.
_SCORE_BIAS = 0.015 * np.eye(len(EMOTIONS), dtype=np.float32)[_NEUTRAL_INDEX]


def load_training_clips(data_directory: Path) -> Clips:
    """Load acted and unacted clips. Unacted and `calm` clips are neutral; arousal-only clips have `emotion` ""."""
    clips = load_clips(data_directory, *_SETS)
    table = clips.table
    table["emotion"] = table.emotion.replace({"calm": "neutral", "": "neutral"}).mask(
        table.corpus == AROUSAL_CORPUS, ""
    )
    # Children who only read would teach the head that a child's voice is neutral.
    return clips[(table.set != "voices") | (table.corpus.isin(READ_SPEECH_CORPORA) & ~(table.age < 18))]


def _compute_sample_weights(table: pd.DataFrame) -> Float32Array:
    """Return weights that sum to 1, and roughly balance corpora and classes."""
    acted = table.corpus.isin([*EMOTION_CORPORA, AROUSAL_CORPUS]).to_numpy()
    weights = compute_balanced_weights(table.corpus, strength=0.5)
    weights *= _UNACTED_WEIGHT * acted.sum() / max(weights[~acted].sum(), 1)
    weights[acted] = compute_balanced_weights(table.corpus[acted], table.emotion[acted], strength=0.9)
    return np.asarray(weights / weights.sum())


def _fit_whitening(components: Float32Array) -> Float32Array:
    """Return the partly whitened main axes of `components`, shape (component_count, _AXIS_COUNT)."""
    variances, axes = np.linalg.eigh(components.T @ components / len(components))
    return whiten_axes(axes[:, -_AXIS_COUNT:], np.sqrt(variances[-_AXIS_COUNT:].clip(min=1e-9)), _WHITENING)


def _fit_scores(table: pd.DataFrame, components: Float32Array) -> Float32Array:
    """Return the coefficients of the classes' scores, whose intercepts are `_SCORE_BIAS`."""
    weights = _compute_sample_weights(table)
    # Whitening on a held-out corpus too would bias the calibration.
    whitening = _fit_whitening(components)
    features = components @ whitening
    targets = np.eye(len(EMOTIONS), dtype=np.float32)[table.emotion.map(EMOTIONS.index)] - 1 / len(EMOTIONS)
    # Centring each corpus keeps its language, its microphone and its choice of classes from predicting an emotion.
    for corpus in set(EMOTION_CORPORA) & set(table.corpus):
        rows = (table.corpus == corpus).to_numpy()
        features[rows] -= np.average(features[rows], 0, weights[rows])
        targets[rows] -= np.average(targets[rows], 0, weights[rows])
    return whitening @ fit_ridge(features, targets, weights, _RIDGE_PENALTY)


def _fit_arousal(table: pd.DataFrame, components: Float32Array) -> tuple[Float32Array, Float32Array]:
    acted = table.emotion.map({name: arousal for name, (_, arousal) in VALENCE_AROUSAL.items()})
    targets = acted.fillna(table.arousal.map(_AROUSAL_LEVELS))
    weights = _compute_sample_weights(table) * np.where(
        table.emotion.isin([*_FIXED_AROUSAL_EMOTIONS, ""]), 1, _VARIABLE_AROUSAL_WEIGHT
    )
    whitening = _fit_whitening(components)
    slopes, intercept = fit_ridge_with_intercept(
        components @ whitening, targets.to_numpy(np.float32)[:, None], weights, _AROUSAL_PENALTY
    )
    return whitening @ slopes, intercept


def _score_held_out(table: pd.DataFrame, components: Float32Array) -> HeldOutLogits:
    """Score each acted corpus with a regression that was fitted without it. Other corpora join those round-robin."""
    groups, acted = table.corpus.where(table.corpus.isin(EMOTION_CORPORA)).factorize()
    groups = np.where(groups < 0, table.corpus.factorize()[0] % len(acted), groups)
    scores = np.zeros((len(table), len(EMOTIONS)), np.float32)
    for in_group in groups == np.arange(len(acted))[:, None]:
        coefficients = _fit_scores(table[~in_group], components[~in_group])
        is_trained = np.isin(EMOTIONS, table.emotion[~in_group].unique())
        scores[in_group] = np.where(
            is_trained, components[in_group] @ coefficients + _SCORE_BIAS, IMPOSSIBLE_LOGIT
        )
    return HeldOutLogits(
        table, scores, table.emotion.map(EMOTIONS.index).to_numpy(int), _compute_sample_weights(table)
    )


@cached
def fit(clips: Clips) -> EmotionHead:
    clips = clips[clips.has_speech]
    inputs = standardiser(clips.embeddings, PRETRAINED_LAYOUT.get_columns("emotion"))
    z = inputs(clips.embeddings)
    projection, _ = compute_principal_axes(z, _COMPONENT_COUNT)
    components = z @ projection
    arousal_slopes, arousal_intercept = _fit_arousal(clips.table, components)
    has_emotion = (clips.table.emotion != "").to_numpy()
    table = clips.table[has_emotion].reset_index(drop=True)
    components = components[has_emotion]

    held_out = _score_held_out(table, components)
    acted = table.corpus.isin(EMOTION_CORPORA).to_numpy()
    scale = fit_logit_scale(held_out[acted].masked_logits, held_out[acted].weighted_targets, _LOGIT_SCALES)
    held_out = replace(held_out, logits=scale * held_out.logits)
    coefficients = _fit_scores(table, components)
    read_speech = held_out[table.corpus.isin(READ_SPEECH_CORPORA).to_numpy()]
    top_grade, *other_grades = fit_grades(held_out[acted], read_speech, _NEUTRAL_INDEX)
    return EmotionHead(
        EMOTIONS,
        Linear(inputs, scale * projection @ coefficients, scale * _SCORE_BIAS),
        Linear(inputs, projection @ arousal_slopes, arousal_intercept),
        (replace(top_grade, reliability=top_grade.reliability - _TOP_GRADE_OPTIMISM), *other_grades),
        fit_baseline_rule(held_out[acted], _NEUTRAL_INDEX),
    )
