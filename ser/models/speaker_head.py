"""The speaker head: whether two samples of speech are of one person."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ser.array_types import Embedding, Float32Array
from ser.models.scorers import Linear, l2_normalize

type SpeakerVerdict = Literal["same", "different", "unsure"]
# One row for each sample of speech, from `SpeakerHead.build_profiles`. Functions of two broadcast them like NumPy.
type SpeakerProfiles = Float32Array

# A profile has an L2-normalized embedding of the voice and one of the recording session, and an estimate from 0 to 1
# that the audio is narrowband. The other columns are terms that each sample adds to a pair's upper threshold.
VOICE_COLUMNS = slice(0, 32)
SESSION_COLUMNS = slice(32, 56)
_NARROWBAND_COLUMN = 56
_SAMPLE_TERM_COLUMNS = slice(57, None)
_NEAREST_COHORT_SIZE = 40
# The range of speech durations in the calibration's trials.
_DURATION_RANGE_S = (1, 20)
# Calibration maps a pair's two thresholds onto these log-likelihood ratios (LLRs).
DIFFERENT_LLR = -2.0
SAME_LLR = 2.5
# Bounds for pairs that are unlike the calibration's trials.
_MAX_SAME_THRESHOLD = 0.92
_MIN_THRESHOLD_GAP = 0.15


def compute_similarities(first: SpeakerProfiles, second: SpeakerProfiles) -> Float32Array:
    """Return the cosine similarity of each pair of voices."""
    return np.asarray(np.vecdot(first[..., VOICE_COLUMNS], second[..., VOICE_COLUMNS]))


def compute_session_similarities(first: SpeakerProfiles, second: SpeakerProfiles) -> Float32Array:
    """Return the cosine similarity of each pair's room, microphone and line."""
    return np.asarray(np.vecdot(first[..., SESSION_COLUMNS], second[..., SESSION_COLUMNS]))


def compute_pair_terms(first: SpeakerProfiles, second: SpeakerProfiles) -> Float32Array:
    """Return the inputs of each pair's upper threshold, along a new last axis.

    Two people are more similar if they share a session or a telephone band, or if both have a common kind of voice.
    """
    session_similarities = compute_session_similarities(first, second)
    both_narrowband = np.minimum(first[..., _NARROWBAND_COLUMN], second[..., _NARROWBAND_COLUMN])
    shared_terms = np.stack(
        [session_similarities, session_similarities.clip(0) ** 2, both_narrowband], axis=-1
    )
    sample_terms = first[..., _SAMPLE_TERM_COLUMNS] + second[..., _SAMPLE_TERM_COLUMNS]
    return np.concatenate([shared_terms, sample_terms], axis=-1)


@dataclass(frozen=True, eq=False)
class SpeakerHead:
    """Scores pairs by cosine similarity, between two thresholds.

    Attributes:
        projection: Maps an embedding to a profile's voice, session and narrowband columns, before normalization.
        cohort: The voice embeddings of some training speakers.
        different_threshold: The lower threshold. It is constant, since terms of the pair made it err more often
            across real sessions.
        same_threshold_weights: The upper threshold's intercept, and its slopes on `compute_pair_terms`.
        same_speaker_similarities: Percentiles 0 to 100 in held-out trials, as is `different_speaker_similarities`.
    """

    projection: Linear
    cohort: Float32Array
    different_threshold: float
    same_threshold_weights: Float32Array
    same_speaker_similarities: Float32Array
    different_speaker_similarities: Float32Array

    def embed_speakers(self, embeddings: Embedding) -> Float32Array:
        """Return L2-normalized voice embeddings."""
        return l2_normalize(self.projection(embeddings)[:, VOICE_COLUMNS])

    def build_profiles(self, embeddings: Embedding, speech_s: ArrayLike) -> SpeakerProfiles:
        """Return a profile for each row of `embeddings`, which is the mean over `speech_s` seconds of speech."""
        projected = self.projection(embeddings)
        voices = l2_normalize(projected[:, VOICE_COLUMNS])
        nearest = np.sort(voices @ self.cohort.T)[:, -_NEAREST_COHORT_SIZE:]
        durations_s = np.broadcast_to(np.clip(speech_s, *_DURATION_RANGE_S), len(voices))
        columns = [
            voices,
            l2_normalize(projected[:, SESSION_COLUMNS]),
            projected[:, _NARROWBAND_COLUMN].clip(0, 1),
            nearest.mean(axis=1),
            durations_s**-0.5,
            np.log1p(np.linalg.norm(projected[:, VOICE_COLUMNS], axis=1)),
        ]
        return np.column_stack(columns).astype(np.float32)

    def compute_thresholds(
        self, first: SpeakerProfiles, second: SpeakerProfiles
    ) -> tuple[Float32Array, Float32Array]:
        """Return the similarity below which each pair is "different", and the one from which it is "same"."""
        weights = self.same_threshold_weights
        upper = np.minimum(weights[0] + compute_pair_terms(first, second) @ weights[1:], _MAX_SAME_THRESHOLD)
        return np.minimum(self.different_threshold, upper - _MIN_THRESHOLD_GAP), upper

    def compute_llr(self, first: SpeakerProfiles, second: SpeakerProfiles) -> Float32Array:
        """Return each pair's log-likelihood ratio of one speaker against two."""
        lower, upper = self.compute_thresholds(first, second)
        positions = (compute_similarities(first, second) - lower) / (upper - lower)
        return np.asarray(DIFFERENT_LLR + (SAME_LLR - DIFFERENT_LLR) * positions)


def classify_pair(llr: float) -> SpeakerVerdict:
    """Decide whether two samples with this `llr` are of one speaker. Every such decision uses this rule."""
    if llr < DIFFERENT_LLR:
        return "different"
    return "same" if llr >= SAME_LLR else "unsure"
