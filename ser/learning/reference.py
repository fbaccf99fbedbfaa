"""Reference embeddings that are bundled with Earmark, because a user's machine has none of the training corpora."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array

REFERENCE_FILE = Path(__file__).with_name("reference.npz")
_STEPS_PER_DEVIATION = 8
_LABEL_FIELDS = ("corpus", "emotion", "origin", "held_out")


@dataclass(frozen=True, eq=False)
class ReferenceSet:
    """The `held_out` rows measure forgetting and false positives. No head is trained on their speakers.

    The other rows are the background, which gives an adapter its examples of out-of-domain audio.
    """

    embeddings: Float32Array
    corpus: NDArray[np.str_]
    emotion: NDArray[np.str_]  # empty where unknown
    origin: NDArray[np.str_]  # natural, synthetic, replay or shifted
    held_out: NDArray[np.bool_]

    def __getitem__(self, rows: NDArray[np.bool_]) -> ReferenceSet:
        return ReferenceSet(self.embeddings[rows], *(getattr(self, name)[rows] for name in _LABEL_FIELDS))

    def save(self, file: Path) -> None:
        """Write the reference set to `file`, with the embeddings quantised to int8."""
        mean = self.embeddings.mean(axis=0)
        step = self.embeddings.std(axis=0) / _STEPS_PER_DEVIATION + 1e-9
        steps = np.rint((self.embeddings - mean) / step).clip(-127, 127).astype(np.int8)
        labels = {name: getattr(self, name) for name in _LABEL_FIELDS}
        np.savez_compressed(file, steps=steps, mean=mean, step=step, **labels)


@cache
def load_reference() -> ReferenceSet:
    with np.load(REFERENCE_FILE) as archive:
        embeddings = archive["steps"] * archive["step"] + archive["mean"]
        return ReferenceSet(embeddings, *(archive[name] for name in _LABEL_FIELDS))
