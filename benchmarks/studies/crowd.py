"""CREMA-D's listening panels, and simulated listeners with the same error distribution."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ser.crowd.consensus import NO_WINNER, find_plurality
from ser.crowd.votes import Float64Array, Indices, to_proportions

_BIAS_DEVIATION = 0.6


@dataclass(frozen=True, eq=False)
class Panels:
    emotions: list[str]
    counts: Float64Array  # (clips, emotions)
    intended: np.ndarray  # the actor's emotion, by name
    clips: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Panels:
        return Panels(self.emotions, self.counts[rows], self.intended[rows], self.clips[rows])

    def drop_ties(self) -> Panels:
        return self[find_plurality(self.counts) != NO_WINNER]

    def shuffle_votes(self, clip: int, rng: np.random.Generator) -> Indices:
        return rng.permutation(np.repeat(np.arange(len(self.emotions)), self.counts[clip].astype(int)))


def read_panels(shared: Path) -> Panels:
    table = pd.read_csv(shared / "votes" / "cremad-audio-votes.csv")
    votes = table.drop(columns=["clip", "intended"])
    return Panels(list(votes), votes.to_numpy(float), table.intended.to_numpy(), table["clip"].to_numpy())


def simulate_careful_answers(counts: Float64Array, rng: np.random.Generator) -> Indices:
    """Return one listener's answers, sampled from each clip's vote `counts` weighted by the listener's biases."""
    biases = np.exp(rng.normal(0, _BIAS_DEVIATION, counts.shape[1]))
    return rng.multinomial(1, to_proportions(counts * biases)).argmax(axis=1)


def simulate_spammer_answers(counts: Float64Array, rng: np.random.Generator) -> Indices:
    """Return one spammer's answers, which are random or constant with equal probability."""
    clip_count, option_count = counts.shape
    return (
        rng.integers(option_count, size=clip_count)
        if rng.random() < 0.5
        else np.full(clip_count, rng.integers(option_count))
    )
