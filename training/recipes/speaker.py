"""The speaker head: discriminant axes for the voice and for the session, and thresholds from held-out trials."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ser.array_types import Float32Array
from ser.learning.fitting import (
    compute_balanced_weights,
    compute_principal_axes,
    fit_ridge_with_intercept,
    standardiser,
)
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Linear
from ser.models.speaker_head import (
    SESSION_COLUMNS,
    VOICE_COLUMNS,
    SpeakerHead,
    SpeakerProfiles,
    compute_pair_terms,
    compute_similarities,
)
from ser.models.thresholds import DecisionThresholds
from training.cache import cached
from training.data.clips import Clips, load_clips
from training.data.corpora import EMOTION_CORPORA, FOLD_COUNT, MULTI_SESSION_CORPUS
from training.data.detection import NARROWBAND_THRESHOLD, compute_bandwidth
from training.data.sessions import select_identified_clips
from training.data.sets import UNAUGMENTED_SETS
from training.metrics import compute_score_percentiles
from training.recipes.discriminants import compute_group_means, compute_scatter, fit_discriminant_axes
from training.recipes.quantiles import fit_upper_quantile

_SETS = ("sessions", "acted", "voices", "talk", "acted-anywhere", "real-augmented", "interviews")
_MAX_CLIPS_PER_SET = 16
_AXIS_COUNT = 900
# The weights of the scatter between sessions and between corpora, relative to that within speakers.
_SESSION_WEIGHT = 1.5
_VOICE_CORPUS_WEIGHT = 2.5
_SESSION_CORPUS_WEIGHT = 5
_SHRINKAGE = 0.3
_NARROWBAND_PENALTY = 10_000
_COHORT_SIZE = 800
_TRIAL_CLIPS_PER_RECORDING = 8
_MAX_TRIALS_PER_GROUP = 3000
# The mean over corpora and conditions. The worst corpus has about four times this rate.
_FALSE_ACCEPT_RATE = 0.006
_FALSE_REJECT_RATE = 0.036
_SLOPE_PENALTY = 0.001
LONG_SAMPLE_S = 6
AS_RECORDED = "as recorded"
SHARED_SESSION = "one session"
ACROSS_SESSIONS = "across sessions"


def load_training_clips(data_directory: Path) -> Clips:
    """Load natural clips of identified speakers. The interviews only calibrate, so their folds are by speaker."""
    clips = load_clips(data_directory, *_SETS)
    table = clips.table
    is_interview = table.set == "interviews"
    table["fold"] = table.fold.mask(is_interview, table.speaker_fold)
    rows = select_identified_clips(table).sample(frac=1, random_state=0)
    rows = pd.concat([rows.groupby(["speaker", "set"]).head(_MAX_CLIPS_PER_SET), table[is_interview]])
    rows = rows[rows.speech_s >= DecisionThresholds.min_verdict_speech_s]
    # A speaker needs two different clips; copies of one clip would teach the model to match the words.
    rows = rows[rows.groupby("speaker")["clip"].transform("nunique") >= 2]
    return clips[np.sort(rows.index)]


def _fit_projection(clips: Clips) -> Linear:
    table = clips.table
    inputs = standardiser(clips.embeddings, PRETRAINED_LAYOUT.get_columns("speaker"))
    z = inputs(clips.embeddings)
    principal_axes, _ = compute_principal_axes(z, _AXIS_COUNT)
    z = z @ principal_axes
    speaker_means = compute_group_means(z, table.speaker)
    corpus_means = compute_group_means(speaker_means, table.corpus.groupby(table.speaker).transform("first"))
    weights = compute_balanced_weights(table.speaker, strength=0.7)
    center = np.average(z, 0, weights)
    residuals = z - speaker_means
    in_session = (table.set == "sessions").to_numpy()
    session_means = compute_group_means(residuals[in_session], table.session[in_session])

    within = compute_scatter(residuals, compute_balanced_weights(table.speaker, strength=0.3))
    # Corpus means differ by microphone and language, not by speaker identity.
    between = compute_scatter(speaker_means - corpus_means, weights)
    sessions = _SESSION_WEIGHT * compute_scatter(session_means, weights[in_session])
    corpora = compute_scatter(corpus_means - center, weights)
    axes = np.hstack(
        [
            fit_discriminant_axes(
                between, within + sessions + _VOICE_CORPUS_WEIGHT * corpora, VOICE_COLUMNS, _SHRINKAGE
            ),
            fit_discriminant_axes(
                sessions + _SESSION_CORPUS_WEIGHT * corpora, within + between, SESSION_COLUMNS, _SHRINKAGE
            ),
        ]
    )
    is_narrowband = (compute_bandwidth(clips) < NARROWBAND_THRESHOLD).astype(np.float32)
    slopes, intercept = fit_ridge_with_intercept(z, is_narrowband[:, None], weights, _NARROWBAND_PENALTY)
    return Linear(
        inputs,
        (principal_axes @ np.hstack([axes, slopes])).astype(np.float16),
        np.r_[-center @ axes, intercept].astype(np.float32),
    )


@cached
def fit(clips: Clips, *folds: int) -> SpeakerHead:
    """Fit the projection and the cohort without the speakers of `folds`. The head has no thresholds yet."""
    speakers = clips.table.speaker
    clips = clips[~speakers.isin(speakers[clips.table.fold.isin(folds)]) & (clips.table.set != "interviews")]
    empty = np.zeros(0, np.float32)
    head = SpeakerHead(_fit_projection(clips), empty, 0.0, empty, empty, empty)
    rows = clips.table.sample(frac=1, random_state=0).drop_duplicates("speaker").index[:_COHORT_SIZE]
    return replace(head, cohort=head.embed_speakers(clips.embeddings[rows]))


def merge_clips(clips: Clips, keys: list[pd.Series]) -> Clips:
    """Return the duration-weighted mean of each group of two or more different clips with the same `keys`."""
    groups = [rows for _, rows in clips.table.groupby(keys) if rows["clip"].nunique() > 1]
    samples = [
        rows[:1].assign(speech_s=rows.speech_s.sum(), session="+".join(sorted(set(rows.session))))
        for rows in groups
    ]
    embeddings = [
        np.average(clips.embeddings[rows.index], 0, rows.speech_s).astype(np.float16) for rows in groups
    ]
    return Clips(pd.concat(samples, ignore_index=True), np.array(embeddings))


def _build_samples(clips: Clips) -> Clips:
    """Divide each speaker's clips between the two sides of a trial, and add each side's mean as a longer sample."""
    # Simulated sessions have too few clips to merge within one.
    recordings = [
        clips.table.speaker,
        clips.table.set,
        clips.table.session.mask(clips.table.set == "sessions", ""),
    ]
    shuffled = clips.table.sample(frac=1, random_state=0)
    is_sampled = shuffled.groupby(recordings).cumcount().sort_index() < _TRIAL_CLIPS_PER_RECORDING
    clips = clips[is_sampled]
    table = clips.table
    table["side"] = table.groupby("speaker")["clip"].transform(lambda names: names.factorize()[0] % 2)
    merged = merge_clips(clips, [*(key[is_sampled].to_numpy() for key in recordings), table.side])
    return Clips(
        pd.concat([table, merged.table], ignore_index=True),
        np.concatenate([clips.embeddings, merged.embeddings]),
    )


@cached
def build_trials(clips: Clips, fold: int) -> pd.DataFrame:
    """Return pairs of samples of one corpus, sex and age group, scored without the speakers of `fold`.

    The columns are `same` (one speaker), `corpus`, `condition`, the shorter `speech_s`, `first_profile` and
    `second_profile`.
    """
    head = fit(clips, fold)
    is_test = clips.table.eval("fold == @fold and (sex != '' or set == 'interviews')")
    samples = _build_samples(clips[is_test & clips.table.set.isin(["sessions", *UNAUGMENTED_SETS])])
    table = samples.table.assign(
        profile=list(head.build_profiles(samples.embeddings, samples.table.speech_s)),
        is_child=samples.table.age < 18,
    )
    keys = ["corpus", "sex", "is_child", "set"]
    first, second = (
        table.loc[table.side == side, [*keys, "speaker", "session", "speech_s", "profile"]] for side in (0, 1)
    )
    pairs = first.merge(second, on=keys)
    is_shared = [
        not set(first.split("+")).isdisjoint(second.split("+"))
        for first, second in zip(pairs.session_x, pairs.session_y, strict=True)
    ]
    trials = pd.DataFrame(
        {
            "same": pairs.speaker_x == pairs.speaker_y,
            "corpus": pairs.corpus,
            "condition": np.select(
                [pairs.session_x == "", is_shared], [AS_RECORDED, SHARED_SESSION], ACROSS_SESSIONS
            ),
            "speech_s": np.minimum(pairs.speech_s_x, pairs.speech_s_y),
            "first_profile": pairs.profile_x,
            "second_profile": pairs.profile_y,
        }
    ).sample(frac=1, random_state=0)
    return trials.groupby(["corpus", "condition", "same"]).head(_MAX_TRIALS_PER_GROUP // FOLD_COUNT)


def stack_profiles(trials: pd.DataFrame) -> tuple[SpeakerProfiles, SpeakerProfiles]:
    return np.stack(trials.first_profile), np.stack(trials.second_profile)


def _fit_different_threshold(trials: pd.DataFrame, similarities: Float32Array) -> float:
    # A real second session changes a voice more than a simulated one. Such pairs and the actors' have equal weight.
    is_interview = trials.corpus == MULTI_SESSION_CORPUS
    rows = trials.same & (is_interview | trials.corpus.isin(EMOTION_CORPORA))
    weights = compute_balanced_weights(is_interview[rows])
    return float(np.quantile(similarities[rows], _FALSE_REJECT_RATE, weights=weights, method="inverted_cdf"))


def _fit_same_threshold(trials: pd.DataFrame, similarities: Float32Array) -> Float32Array:
    rows = ~trials.same & (trials.corpus != MULTI_SESSION_CORPUS)
    impostors = trials[rows]
    return fit_upper_quantile(
        compute_pair_terms(*stack_profiles(impostors)),
        similarities[rows],
        _FALSE_ACCEPT_RATE,
        penalty=_SLOPE_PENALTY,
        weights=compute_balanced_weights(
            impostors.corpus, impostors.condition, impostors.speech_s >= LONG_SAMPLE_S
        ),
    )


def build_head(clips: Clips, *folds: int) -> SpeakerHead:
    """Fit the speaker head, with `folds` held out of both its projection and its thresholds."""
    trials = pd.concat(
        [build_trials(clips, fold) for fold in range(FOLD_COUNT) if fold not in folds], ignore_index=True
    )
    similarities = compute_similarities(*stack_profiles(trials))
    return replace(
        fit(clips, *folds),
        different_threshold=_fit_different_threshold(trials, similarities),
        same_threshold_weights=_fit_same_threshold(trials, similarities),
        same_speaker_similarities=compute_score_percentiles(similarities[trials.same]),
        different_speaker_similarities=compute_score_percentiles(similarities[~trials.same]),
    )
