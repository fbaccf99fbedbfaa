"""A hidden Markov model for each class. hmmlearn is an extra, so this is imported only when chosen."""

import logging
from collections.abc import Sequence

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.cluster import kmeans_plusplus

from ser.experiments.generative import ModelPerClass

# hmmlearn warns whenever a fit ends before convergence, and the iteration count is low by design.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


class _Hmm(GaussianHMM):
    """Prevents underflow in hmmlearn's fast scaled arithmetic by dividing a frame's likelihoods by their maximum."""

    def _compute_relative_likelihoods(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's state likelihoods divided by their maximum, and the log of that maximum."""
        precisions = 1 / self._covars_
        constant = (np.log(2 * np.pi * self._covars_) + self.means_**2 * precisions).sum(axis=1)
        log_likelihoods = frames @ (self.means_ * precisions).T - (frames**2 @ precisions.T + constant) / 2
        log_maxima = log_likelihoods.max(axis=1)
        return np.exp(log_likelihoods - log_maxima[:, None]), log_maxima

    def _compute_likelihood(self, frames: np.ndarray) -> np.ndarray:
        return self._compute_relative_likelihoods(frames)[0]

    def score_clips(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        """Return each clip's log-likelihood, by the forward algorithm vectorised over `clips`."""
        lengths = np.array([len(clip) for clip in clips])
        starts = np.cumsum(lengths) - lengths
        likelihoods, log_maxima = self._compute_relative_likelihoods(np.concatenate(clips))
        totals = np.add.reduceat(log_maxima, starts)
        state_priors = np.tile(self.startprob_, (len(clips), 1))
        for step in range(lengths.max()):
            active = np.flatnonzero(lengths > step)
            joint = state_priors[active] * likelihoods[starts[active] + step]
            marginals = joint.sum(axis=1)
            totals[active] += np.log(marginals)
            state_priors[active] = joint @ self.transmat_ / marginals[:, None]
        return totals


class HmmPerClass(ModelPerClass):
    """Models each class with an ergodic HMM of `size` states, each with one diagonal Gaussian."""

    def _fit_class_model(self, clips: Sequence[np.ndarray]) -> _Hmm:
        frames = np.concatenate(clips)
        state_count = min(self.size, len(frames))
        # The priors keep a state that no frame visits from dividing by zero.
        priors = {"startprob_prior": 1.5, "transmat_prior": 1.5, "means_weight": 0.1, "covars_prior": 1.0}
        model = _Hmm(state_count, n_iter=6, tol=-np.inf, init_params="c", implementation="scaling", **priors)
        model.startprob_ = np.full(state_count, 1 / state_count)
        model.transmat_ = 0.7 * np.eye(state_count) + 0.3 / state_count
        model.means_ = kmeans_plusplus(frames, state_count, random_state=self.random_state)[0]
        return model.fit(frames, [len(clip) for clip in clips])

    def _compute_log_likelihoods(self, model: _Hmm, clips: Sequence[np.ndarray]) -> np.ndarray:
        return model.score_clips(clips)
