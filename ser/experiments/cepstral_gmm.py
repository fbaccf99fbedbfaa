"""The Teager-energy paper's spoof detector, which models cepstra with one Gaussian mixture per class."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.mixture import GaussianMixture

from ser.array_types import Float32Array
from ser.features.cepstra import compute_cqcc, compute_lfcc, compute_mfcc
from ser.features.teager import compute_tecc

FRONT_ENDS = {"TECC": compute_tecc, "MFCC": compute_mfcc, "LFCC": compute_lfcc, "CQCC": compute_cqcc}


class MixturePair(ClassifierMixin, BaseEstimator):
    """Takes each clip as an array of frames, and labels that are true for spoofs."""

    def __init__(self, components: int = 64, max_frames: int = 40_000) -> None:
        self.components = components
        self.max_frames = max_frames

    def fit(self, clips: Sequence[Float32Array], spoofed: ArrayLike) -> Self:
        self.classes_ = np.array([False, True])
        self.mixtures_ = []
        for label in self.classes_:
            frames = np.concatenate(
                [clips[int(index)] for index in np.flatnonzero(np.asarray(spoofed) == label)]
            )
            sample = frames[np.random.default_rng(0).permutation(len(frames))[: self.max_frames]]
            mixture = GaussianMixture(
                self.components,
                covariance_type="diag",
                tol=0.02,
                reg_covar=1e-4,
                init_params="k-means++",
                random_state=0,
            )
            self.mixtures_.append(mixture.fit(sample.astype(np.float32)))
        return self

    def decision_function(self, clips: Sequence[Float32Array]) -> Float32Array:
        """Return each clip's mean log-likelihood ratio per frame, spoofed against natural."""
        natural, spoofed = self.mixtures_
        float_clips = (clip.astype(np.float32) for clip in clips)
        return np.array([spoofed.score(clip) - natural.score(clip) for clip in float_clips])

    def predict(self, clips: Sequence[Float32Array]) -> np.ndarray:
        return self.decision_function(clips) > 0
