"""Networks whose last hidden layer becomes the features of another classifier."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.neural_network import BernoulliRBM, MLPClassifier


def build_mlp(layers: tuple[int, ...] = (128, 64), **options: object) -> MLPClassifier:
    settings = {"alpha": 1.0, "max_iter": 60, "batch_size": 64, "learning_rate_init": 2e-3} | options
    return MLPClassifier(layers, **settings)


class HiddenLayer(TransformerMixin, BaseEstimator):
    """A supervised multi-layer perceptron whose `transform` returns the last hidden layer."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.network_ = build_mlp(random_state=self.random_state).fit(features, labels)
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        for weights, bias in zip(self.network_.coefs_[:-1], self.network_.intercepts_, strict=False):
            features = features @ weights + bias
            features = np.maximum(features, 0) if self.network_.activation == "relu" else expit(features)
        return features


class BeliefNetwork(HiddenLayer):
    """Stacked restricted Boltzmann machines, pretrained without labels and then fine-tuned with them."""

    _LAYERS = (128, 64)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        # A Bernoulli RBM takes inputs from 0 to 1.
        visible = expit(2 * features)
        options = {"alpha": 0.01, "learning_rate_init": 5e-3, "random_state": self.random_state}
        self.network_ = build_mlp(self._LAYERS, activation="logistic", warm_start=True, max_iter=1, **options)
        self.network_.fit(visible, labels)
        hidden = visible
        for index, size in enumerate(self._LAYERS):
            rbm = BernoulliRBM(
                size, learning_rate=0.05, batch_size=32, n_iter=20, random_state=self.random_state
            )
            hidden = rbm.fit_transform(hidden)
            self.network_.coefs_[index][:] = rbm.components_.T
            self.network_.intercepts_[index][:] = rbm.intercept_hidden_
        self.network_.set_params(max_iter=80).fit(visible, labels)
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        return super().transform(expit(2 * features))
