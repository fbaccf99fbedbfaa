"""The classification tasks of experiments. Each adds a `label` column to a clip table, where "" excludes a clip."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

NATURAL = "natural"
SHIFTS = (-8, -6, -4, 4, 6, 8)


@dataclass(frozen=True)
class ExperimentTask:
    title: str
    requirement: str
    add_labels: Callable[[pd.DataFrame], pd.DataFrame]
    is_detection: bool = True  # whether it is binary, with natural as the negative class


def _binarize_labels(positive_label: str, values: pd.Series) -> np.ndarray:
    return np.select([values == "", values == NATURAL], ["", NATURAL], positive_label)


def _add_shifted_copies(clips: pd.DataFrame) -> pd.DataFrame:
    natural = clips.origin.isin(["", NATURAL]) & clips.disguise.isin(["", NATURAL])
    semitones = [SHIFTS[int(sha256[:8], 16) % len(SHIFTS)] for sha256 in clips.sha256[natural]]
    copies = clips[natural].assign(label="shifted", semitones=semitones, disguise=list(map(str, semitones)))
    return pd.concat([clips.assign(label=np.where(natural, NATURAL, "")), copies], ignore_index=True)


EXPERIMENT_TASKS = {
    "emotion": ExperimentTask(
        "Emotion", "an emotion column", lambda clips: clips.assign(label=clips.emotion), is_detection=False
    ),
    "spoof": ExperimentTask(
        "Natural or spoofed",
        "an origin column, with natural and synthetic or replayed clips",
        lambda clips: clips.assign(label=_binarize_labels("spoofed", clips.origin)),
    ),
    "disguise": ExperimentTask(
        "Natural or disguised",
        "a disguise column, with none for natural voices (the pitch shift task needs no labels)",
        lambda clips: clips.assign(label=_binarize_labels("disguised", clips.disguise)),
    ),
    "shift": ExperimentTask(
        "Natural or pitch-shifted (makes its own copies)", "natural speech", _add_shifted_copies
    ),
}
