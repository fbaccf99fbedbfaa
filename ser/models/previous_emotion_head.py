"""Applies the adapters that were fitted to the emotion head of d6f82e2. A model file has no labels to refit them."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Embedding, Float32Array, Logits
from ser.models.scorers import Adapter, Linear
from ser.runtime import serialization

# That head's part of `TaskAdapter.base`.
PREVIOUS_HEAD_DIGEST = "109ca7e7a3e9"
_WEIGHTS_FILE = Path(__file__).with_name("weights") / "previous-emotion-head.safetensors"


@dataclass(frozen=True, eq=False)
class _ProjectedNetwork:
    """A network with one hidden ReLU layer, on principal components."""

    axes: Linear
    hidden: NDArray[np.floating]
    bias: Float32Array
    weights: Float32Array

    @cached_property
    def _hidden(self) -> Float32Array:
        return self.hidden.astype(np.float32)

    def __call__(self, embeddings: Embedding) -> Logits:
        return np.asarray(np.maximum(self.axes(embeddings) @ self._hidden + self.bias, 0) @ self.weights)


@cache
def load_previous_head() -> _ProjectedNetwork:
    return serialization.deserialize(_ProjectedNetwork, _WEIGHTS_FILE.read_bytes())


@dataclass(frozen=True, eq=False)
class RebasedAdapter(Adapter):
    """An adapter that reads the previous head's logits, so that its results for in-domain audio are unchanged.

    `current_head` is set if the delta is added to that head's logits. The delta then replaces those.
    """

    current_head: Linear | None = None

    def compute_outputs(
        self, embeddings: Embedding, logits: Logits | None = None
    ) -> tuple[Float32Array, Float32Array]:
        previous_logits = load_previous_head()(embeddings)
        delta, in_domain_weight = super().compute_outputs(
            embeddings, None if logits is None else previous_logits
        )
        if self.current_head:
            difference = previous_logits - self.current_head(embeddings)
            delta[:, : difference.shape[1]] += difference - difference.mean(axis=1, keepdims=True)
        return delta, in_domain_weight
