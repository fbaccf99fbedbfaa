"""The voice-disguise paper's detector, which classifies MFCC statistics with one SVM per pitch shift."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ser.array_types import Float32Array, Waveform
from ser.features.cepstra import compute_mfcc


def compute_mfcc_statistics(speech: Waveform, count: int = 13) -> Float32Array:
    """Return the means and correlation coefficients of `count` MFCCs, their deltas and their double deltas."""
    blocks = np.split(compute_mfcc(speech, count, normalise=False), 3, axis=1)
    correlations = [np.asarray(np.corrcoef(block.T))[np.triu_indices(count, 1)] for block in blocks]
    means = [block.mean(axis=0) for block in blocks]
    return np.concatenate(means + correlations, dtype=np.float32)


class SvmPerShift(BaseEstimator):
    """Classifies a voice as original only if every shift's SVM does.

    Labels are semitones, with 0 for an original.
    """

    def fit(self, statistics: Float32Array, semitones: ArrayLike) -> Self:
        semitones = np.asarray(semitones)
        self.scaler_ = StandardScaler().fit(statistics)
        z = self.scaler_.transform(statistics)
        self.svms_ = []
        for shift in np.unique(semitones[semitones != 0]):
            rows = np.isin(semitones, (0, shift))
            self.svms_.append(SVC(class_weight="balanced").fit(z[rows], semitones[rows] != 0))
        return self

    def decision_function(self, statistics: Float32Array) -> Float32Array:
        """Return the largest margin of any SVM. A value above 0 means disguised."""
        z = self.scaler_.transform(statistics)
        return np.asarray(np.max([svm.decision_function(z) for svm in self.svms_], axis=0))

    def predict(self, statistics: Float32Array) -> np.ndarray:
        return self.decision_function(statistics) > 0
